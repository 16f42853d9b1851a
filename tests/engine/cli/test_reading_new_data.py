from pathlib import Path

import pytest

from engine.cli.scores import scores_text
from tests.support.commands import gradwire, result, saved
from tests.support.nets import affine, chain


def trained(source, **data):
    nodes = {"line": affine(), "loss": "squared_loss"}
    data = {"source": str(Path(source).absolute()), "target": "y", **data}
    result("train", graph := saved(chain(nodes, data=data, optimizer="normal_equations"), "net.gradwire"))
    return graph


def test_a_sheet_is_chosen_for_the_new_data_and_not_for_the_training_data():
    book = pytest.importorskip("openpyxl").Workbook()
    for title, values in ("Known", range(20)), ("2025", [30, 40]):
        sheet = book.create_sheet(title)
        for row in [["x", "y"], *([x, 2 * x] for x in values)]:
            sheet.append(row)
    book.save("book.xlsx")
    graph, new = trained("book.xlsx", sheet="Known"), ("--set", "data.sheet=2025")
    assert result("predict", graph, "book.xlsx", *new)["columns"]["prediction"] == pytest.approx([60, 80], abs=1e-3)
    scores = result("evaluate", graph, "book.xlsx", *new)
    assert (scores["rows"], scores["overlap"]) == (2, {"training": 0, "validation": 0})
    assert 'has no sheet "Nope"' in gradwire("predict", graph, "book.xlsx", "--set", "data.sheet=Nope").err
    Path("new.csv").write_text("x\n1\n")
    assert "is not a workbook" in gradwire("predict", graph, "new.csv", *new).err


@pytest.fixture
def days():
    """Predicts the days since 1970."""
    Path("days.csv").write_text("day,y\n" + "".join(f"1970-01-{day + 1:02},{day}\n" for day in range(30)))
    Path("new.csv").write_text("id;day\na;01.02.1970\n")
    return trained("days.csv")


def test_a_doubtful_date_names_the_option_that_settles_it(days):
    assert "--set data.date_order=day_first or" in gradwire("predict", days, "new.csv").err
    columns = result("predict", days, "new.csv", "--set", "data.date_order=day_first")["columns"]
    assert columns["prediction"] == pytest.approx([31], abs=1e-3)
    assert '"date_order" must be' in gradwire("predict", days, "new.csv", "--set", "data.date_order=german").err


def test_predictions_are_not_written_under_the_name_of_another_format(days):
    arguments = "predict", days, "new.csv", "--set", "data.date_order=day_first", "--out"
    assert gradwire(*arguments, "out.xlsx").status == 1 and not Path("out.xlsx").exists()
    assert gradwire(*arguments, "out.CSV").out == "Wrote predictions for 1 row to out.CSV.\n"


def test_an_r2_that_misses_zero_by_rounding_is_zero():
    assert scores_text({"new": {"r2": 0.5, "baseline": {"r2": -2.22e-16}}}).split()[-1] == "0"

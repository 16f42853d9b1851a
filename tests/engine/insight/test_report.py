import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from engine.insight.report_scores import resampled_means, wilson
from tests.support.commands import gradwire, result, saved
from tests.support.nets import affine, chain

NASTY = "<script>alert(1)</script>"
CLASSIFIER = {"scores": affine(), "loss": "softmax_loss"}


@pytest.mark.parametrize(("right", "rows"), [(0, 10), (7, 9), (850, 1000), (30, 30)])
def test_the_interval_of_an_accuracy_is_wilson_s(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    np.testing.assert_allclose(wilson(right / rows, rows), expected, atol=1e-6)


@pytest.mark.parametrize(("units", "copies"), [(400, 1), (50_000, 1), (100, 20)])
def test_resampling_spreads_as_the_standard_error_of_independent_units(units, copies):
    values = np.sort(np.random.default_rng(0).normal(size=units))
    groups = np.repeat(np.arange(units), copies) if copies > 1 else None
    draws = resampled_means(np.repeat(values, copies)[:, None], groups)
    assert draws.std() == pytest.approx(stats.sem(values), rel=0.1)


def write_table(path, seed, rows=80):
    random = np.random.default_rng(seed)
    lines = [
        f"r{row},{x:.4f},{(NASTY, 'plain')[int(x + random.normal() > 0)]},{3 * x + random.normal():.4f}"
        for row, x in enumerate(random.normal(size=rows))
    ]
    path.write_text("\n".join([f"id,{NASTY}x,kind,amount", *lines]))
    return path


def report_of(folder, nodes, target, on="new.csv", lose_data=False, **training):
    data = {"source": str(write_table(folder / "own.csv", 0)), "target": target}
    write_table(folder / "new.csv", 1, 50)
    graph = saved(chain(nodes, data=data, **{"epochs": 20} | training), folder / "net.gradwire")
    result("train", graph, "--device", "numpy")
    if lose_data:
        (folder / "own.csv").unlink()
    scores = result("evaluate", graph, folder / on, "--report", folder / "report.html", "--device", "numpy")
    return (folder / "report.html").read_text("utf-8"), scores


def test_the_report_stands_alone_and_says_what_the_command_says(tmp_path):
    page, scores = report_of(tmp_path, CLASSIFIER, "kind", patience=5)
    low, high = stats.binomtest(round(50 * scores["accuracy"]), 50).proportion_ci(method="wilson")
    assert f"new.csv, 50 rows: Accuracy {scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%})" in page
    assert f"against {scores['baseline']['accuracy']:.1%} for a constant guess" in page
    assert "steered early stopping" in page and "identifier" in page and "No training rows" in page
    assert re.search("fingerprint [0-9a-f]{16}", page) and str(tmp_path) not in page

    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(page)
    assert not {"script", "src", "href"} & set(tags)
    assert len([ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", page)]) == 3


def test_rows_that_the_model_learned_from_are_not_the_headline(tmp_path):
    page, scores = report_of(tmp_path, {"line": affine(), "loss": "squared_loss"}, "amount", on="own.csv")
    assert "56 of these 80 rows have the same features as a training row." in scores["notes"]
    assert "Validation, 24 rows: R²" in page and "<circle" in page


def test_it_tells_of_remembered_rows_and_of_missing_training_data(tmp_path):
    page, _ = report_of(tmp_path, {"near": "nearest_neighbors"}, "kind", lose_data=True)
    assert "all the training rows, which “near” remembers" in page and "was not at hand" in page


def test_the_report_never_replaces_the_data(tmp_path):
    report_of(tmp_path, CLASSIFIER, "kind", epochs=1)
    before = (tmp_path / "own.csv").read_bytes()
    outcome = gradwire("evaluate", tmp_path / "net.gradwire", tmp_path / "new.csv", "--report", tmp_path / "own.csv")
    assert outcome.status == 1 and (tmp_path / "own.csv").read_bytes() == before


@pytest.fixture
def model(tmp_path):
    """Its 80 rows are 56 that trained and 24 that validated."""
    report_of(tmp_path, {"line": affine(), "loss": "squared_loss"}, "amount", epochs=1)
    return tmp_path / "net.safetensors"


def headline(page):
    return re.search('<p class="lead">(.*)</p>', page.read_text("utf-8"))[1]


@pytest.mark.parametrize(("name", "added"), [("own.csv", 0), ("moved.csv", 0), ("own.csv", 1), ("moved.csv", 1)])
def test_training_rows_are_known_in_a_file_that_has_moved_or_grown(name, added, model, tmp_path):
    path = (tmp_path / "own.csv").rename(tmp_path / name)
    path.write_text(path.read_text() + "\nr99,0.123,another,4.5" * added)
    assert f"56 of these {80 + added} rows have the same features" in gradwire("evaluate", model, path).out
    scores = result("evaluate", model, path, "--report", page := tmp_path / "page.html")
    assert scores["overlap"] == {"training": 56, "validation": 24}
    assert "Validation, 24 rows" in headline(page)
    assert "The validation rows were drawn at random with seed 0." in page.read_text("utf-8")


def test_a_score_that_cannot_be_checked_says_so_until_the_training_data_is_named(model, tmp_path):
    moved = (tmp_path / "own.csv").rename(tmp_path / "moved.csv")
    (part := tmp_path / "part.csv").write_text("\n".join(moved.read_text().splitlines()[:41]))
    outcome = gradwire("evaluate", model, part, "--report", page := tmp_path / "page.html")
    assert "may have learned from these rows" in outcome.out and "This score is unchecked" in headline(page)
    assert result("evaluate", model, part)["overlap"] is None
    assert sum(result("evaluate", model, part, "--set", f"data.source={moved}")["overlap"].values()) == 40


def test_the_report_tells_a_given_test_set_from_drawn_rows(tmp_path):
    own, new = write_table(tmp_path / "own.csv", 0), write_table(tmp_path / "new.csv", 1)
    data = {"source": str(own), "test_source": str(new), "target": "kind", "split": "ordered"}
    result("train", graph := saved(chain(CLASSIFIER, data=data, epochs=1), tmp_path / "net.gradwire"))
    assert result("evaluate", graph, new, "--report", tmp_path / "page.html")["overlap"]["training"] == 0
    told = "The validation rows were taken from the end. The test rows came set aside with the data."
    assert told in (tmp_path / "page.html").read_text("utf-8")


def visits(path, patients, seed, digits=12, ward=("north", "south")):
    random = np.random.default_rng(seed)
    rows = [[f"P{name}", ward[name % 2], *random.normal(size=4).round(digits)] for name in patients for _ in range(3)]
    path.write_text("\n".join(",".join(map(str, row)) for row in [["patient", "ward", *"abcy"], *rows]))
    return path


@pytest.fixture
def grouped(tmp_path):
    data = {"source": str(visits(tmp_path / "own.csv", range(40), 0)), "group": "patient", "validation": 0.25}
    graph = saved(chain({"line": affine(), "loss": "squared_loss"}, data=data, epochs=2), tmp_path / "net.gradwire")
    result("train", graph, "--device", "numpy")
    return lambda path: result("evaluate", graph, path, "--report", tmp_path / "page.html", "--device", "numpy")


def test_a_score_tells_of_rows_from_groups_that_trained(grouped, tmp_path):
    scores = grouped(visits(tmp_path / "later.csv", range(50), 1))
    assert scores["overlap"] == {"training": 0, "validation": 0, "group": 90}
    assert '90 of these 150 rows have the same "patient" as a training row.' in scores["notes"]
    assert "Validation, 30 rows" in (tmp_path / "page.html").read_text("utf-8")
    assert grouped(visits(tmp_path / "others.csv", range(50, 60), 1))["overlap"]["group"] == 0


def test_training_rows_are_recognised_after_rounding(grouped, tmp_path):
    overlap = grouped(visits(tmp_path / "rounded.csv", range(40), 0, digits=5))["overlap"]
    assert (overlap["training"], overlap["validation"]) == (90, 30)


def test_a_score_comes_with_the_warnings_of_its_rows(grouped, tmp_path):
    scores = grouped(visits(tmp_path / "later.csv", range(50, 60), 1, ward=("N.", "south")))
    assert 'In 15 rows, "ward" is a category unseen in training.' in scores["notes"]


def test_the_report_names_a_column_that_gives_the_target_away(tmp_path):
    rows = [f"{row * 7 % 13},{row / 4},{row / 2 + 1}" for row in range(80)]
    (own := tmp_path / "own.csv").write_text("\n".join(["a,half,y", *rows]))
    graph = saved(
        chain({"line": affine(), "loss": "squared_loss"}, data={"source": str(own)}, epochs=2),
        tmp_path / "net.gradwire",
    )
    result("train", graph, "--device", "numpy")
    result("evaluate", graph, own, "--report", page := tmp_path / "page.html", "--device", "numpy")
    assert "The score may be too good. The column &quot;half&quot; gives" in page.read_text("utf-8")


def test_a_file_without_the_group_is_unchecked_and_does_not_lead_the_report(grouped, tmp_path):
    path = visits(tmp_path / "later.csv", range(40), 1)
    path.write_text("\n".join(line.partition(",")[2] for line in path.read_text().splitlines()))
    assert any('without "patient", that cannot be checked' in note for note in grouped(path)["notes"])
    assert "Validation, 30 rows" in (tmp_path / "page.html").read_text("utf-8")


def test_erased_rows_are_named_as_held_and_count_as_met(tmp_path):
    rows = [[float(n), float(n * n)] for n in range(40)]
    (path := tmp_path / "own.csv").write_text("\n".join(["x,y", *(f"{x},{y}" for x, y in rows)]))
    data = {"source": str(path), "target": "y", "erased": rows[:10]}
    graph = saved(chain({"line": affine(), "loss": "squared_loss"}, data=data, epochs=1), tmp_path / "net.gradwire")
    result("train", graph, "--device", "numpy")
    scores = result("evaluate", graph, path, "--report", tmp_path / "report.html", "--device", "numpy")
    assert scores["overlap"] == {"training": 28, "validation": 12}
    assert "It holds the values of 10 erased rows" in (tmp_path / "report.html").read_text("utf-8")

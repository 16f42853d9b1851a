import pytest

from gui.lessons.catalog import lessons
from scripts.lessons import __main__ as command
from scripts.lessons.claims import SLOW, claims_of
from scripts.lessons.trying import Claim, NoData


@pytest.mark.parametrize("name", [lesson.name for lesson in lessons() if lesson.name not in SLOW])
def test_a_quick_lesson_bears_out_its_claims(name):
    try:
        claims = claims_of(name)
    except NoData as advice:
        pytest.skip(str(advice))
    assert claims
    assert [claim for claim in claims if not claim.holds] == []


def test_the_command_fails_on_a_missed_claim(monkeypatch, capsys):
    monkeypatch.setattr(command, "claims_of", lambda name: [Claim("All right", "half", False)])
    assert command.main(["spam"]) == 1
    assert "| `spam` | All right | half | MISSED |" in capsys.readouterr().out


def test_the_command_says_what_it_could_not_run(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("GRADWIRE_DATASETS", str(tmp_path))
    assert command.main(["lenet"]) == 0
    assert "gradwire download mnist | not run |" in capsys.readouterr().out

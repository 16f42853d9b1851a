"""Whatever is done to a file, a command ends in a result or a sentence."""

from pathlib import Path

import pytest

from tests.faults import mutations
from tests.support.commands import gradwire, result

CASES = {
    "graph": [*range(100), 173, 436],
    "model": [*range(40), 148, 207, 439],
    "onnx": range(60),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", CASES)
def test_a_damaged_file_ends_in_a_result_or_a_sentence(folder, kind):
    for name in mutations.PROJECTS:
        result("export", f"{name}.safetensors", "--to", "onnx", "--out", f"{name}.onnx")
    statuses = set()
    for seed in CASES[kind]:
        Path("out.safetensors").unlink(missing_ok=True)
        for command in getattr(mutations, f"spoiled_{kind}")(seed):
            outcome = gradwire(*command, "--json")
            statuses.add(outcome.status)
            assert isinstance(outcome.json, dict), seed
            assert outcome.status == 0 or outcome.err.rstrip().endswith((".", "?")), (seed, outcome.err)
    assert statuses == {0, 1}

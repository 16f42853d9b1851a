import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that are not part of the project."""
    folder = os.environ.get("GRADWIRE_TEST_DATA")
    if not folder:
        pytest.skip("GRADWIRE_TEST_DATA is not set")
    return Path(folder)

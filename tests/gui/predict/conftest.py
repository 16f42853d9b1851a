from tests.support.panels import app  # noqa: F401

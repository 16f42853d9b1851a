"""The modules that plug into the window, each through its `install(bench)`. Their tabs come in this order."""

FEATURES = (
    "gui.plots.feature",
)  # fmt: skip

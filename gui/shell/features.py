"""The modules that plug into the window, each through its `install(bench)`. Their tabs come in this order."""

FEATURES = (
    "gui.plots.feature",
    "gui.inspector.panel",
    "gui.data.feature",
    "gui.panels.summary",
    "gui.sweep.feature",
)  # fmt: skip

"""The modules that plug into the window, each through its `install(bench)`. Their tabs come in this order."""

FEATURES = (
    "gui.plots.feature",
    "gui.views.thumbnails",
    "gui.views.panels",
    "gui.views.history",
    "gui.views.findings",
    "gui.inspector.panel",
    "gui.data.feature",
    "gui.panels.summary",
    "gui.predict.feature",
    "gui.sweep.feature",
    "gui.exchange.feature",
    "gui.lessons.feature",
)  # fmt: skip

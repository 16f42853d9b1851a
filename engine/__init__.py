"""Everything that needs no window: graphs, data, training and the commands."""

__version__ = "0.1.0"

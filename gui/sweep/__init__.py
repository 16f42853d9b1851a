"""Choosing between models in the window: the set-up, the process that runs a sweep, and its results."""

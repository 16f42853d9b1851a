"""Preprocessing: fitting it, and applying it to training data and to new rows."""

"""Runs: weights, the training loop, measures and model files."""

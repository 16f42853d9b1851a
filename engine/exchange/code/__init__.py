"""Writes a network as a PyTorch or NumPy script."""

"""The GPU beside PyTorch. Needs CuPy and a CUDA build of PyTorch, and no display."""

"""Training speed and memory beside PyTorch and JAX. Run `python -m benchmarks.training --help`."""

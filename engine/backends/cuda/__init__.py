"""Runs programs on an NVIDIA GPU: fused kernels of our own, compiled and replayed through CuPy."""

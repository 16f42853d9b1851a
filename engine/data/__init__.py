"""Data: generators, tables and images, how they are split, and the preprocessing fitted to them."""

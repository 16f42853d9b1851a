"""The plots that every run has, and what all plots are built from."""

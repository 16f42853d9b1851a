"""Lowers a graph to programs of instructions."""

"""Backends run instructions. They know no node type."""

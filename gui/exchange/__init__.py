"""Exporting and importing from the File menu, and the Code panel."""

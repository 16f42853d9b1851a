"""A widget for each kind of answer. Importing any of them loads pyqtgraph."""

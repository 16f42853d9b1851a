"""From cells, whatever file they came from, to named and typed columns."""

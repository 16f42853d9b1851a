"""The tests behind the findings: of the wiring, of the data, and of the run."""

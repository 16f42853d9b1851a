"""Cross-validation and sweeps: a request becomes a study, whose trials run on workers and fill a table."""

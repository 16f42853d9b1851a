"""Using a trained model: the Predict panel and the report."""

"""Which columns and rows a run uses, and what to suggest."""

"""The inspector: the selected nodes' settings, or those of training."""

"""Everything that needs no window: graphs, data, training and the commands."""

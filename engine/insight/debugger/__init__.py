"""One row's way forward and back through the network, a node at a time."""

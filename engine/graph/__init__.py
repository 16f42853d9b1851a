"""The document: nodes and wires as written, what they mean, and their file."""

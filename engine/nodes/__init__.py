"""One definition per node type."""

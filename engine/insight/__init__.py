"""What can be seen inside a network and said about it."""

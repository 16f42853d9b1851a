"""Pictures, and the folders, arrays and tables that hold them."""

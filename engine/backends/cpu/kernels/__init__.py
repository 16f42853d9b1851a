"""Python functions that write vector code. They run once per installation, and know no shape in advance."""

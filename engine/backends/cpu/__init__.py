"""The compiled backend. `kernels` are compiled once; `plan` turns a program into a table of calls to them."""

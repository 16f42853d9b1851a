"""A reader for each kind of file, downloads and the generators."""

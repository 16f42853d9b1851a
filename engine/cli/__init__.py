"""The commands. Each module has `arguments(parser)` and `run(options) -> Result`."""

"""The one exception that reaches users."""


class UserError(Exception):
    """A fault in the user's graph, data or run. Its text is a sentence that names the cause."""

"""The exceptions that reach users."""


class UserError(Exception):
    """A fault in the user's graph, data or run. Its text is a sentence that names the cause."""


class NodeError(UserError):
    """A fault that belongs on one node."""

    def __init__(self, key: str, id: str, message: str) -> None:
        super().__init__(key, id, message)
        self.key, self.id, self.message = key, id, message

    def __str__(self) -> str:
        return f'"{self.id}": {self.message}'

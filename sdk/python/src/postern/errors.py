"""The errors that the SDK raises."""


class InvalidBackend(ValueError):
    """Everything that is wrong with a backend or its configuration, one fault a line."""


class StoreError(Exception):
    """The store gave no result. `code` is the name of a gRPC status.

    After `UNAVAILABLE` a write was not made. After `UNKNOWN` it may have been.
    """

    def __init__(self, message: str, code: str = "FAILED_PRECONDITION") -> None:
        super().__init__(message)
        self.code = code


class WriteError(Exception):
    """A child, a status or an Event was not written. `code` is the name of a gRPC status.

    `FAILED_PRECONDITION` from `apply_children` means that another owner holds a child's name.
    """

    def __init__(self, message: str, code: str = "UNAVAILABLE") -> None:
        super().__init__(message)
        self.code = code


class PermanentError(Exception):
    """Raise it where trying again would not help. The object comes again when it next changes."""


class ReadError(Exception):
    """There is no local copy of the kind that was asked for, or it is too stale to use."""

"""The failures that a user can mend. Each message says where, what, and what to do."""


class NightshiftError(Exception):
    """A refusal that is shown as one message, with no traceback. Trying again unchanged will not help."""


class InputError(NightshiftError):
    """A file that cannot be read as it is."""

    def __init__(self, file: object, cause: str, line: int | None = None) -> None:
        super().__init__(file, cause, line)
        self.file, self.cause, self.line = str(file), cause, line

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file} line {self.line}"
        return f"{place}: {self.cause}"


class StorageError(Exception):
    """A store or service that did not do as asked. It may pass, so a DAG task tries again."""

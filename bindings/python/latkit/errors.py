"""One exception class for each kind of error."""

import os
from typing import NoReturn


class Error(Exception):
    """What latkit raises. Its text is "PATH: CAUSE", or the cause alone."""

    #: The file or folder concerned, if there is one.
    path: str | None = None


class UsageError(Error, ValueError):
    """The arguments are wrong, or the path holds nothing of the expected kind."""


class UnknownFieldError(UsageError, LookupError):
    """A field set has no field of that name."""


class FormatError(Error):
    """A file's text or geometry makes no sense, or is of a variant that latkit does not read."""


class CorruptError(Error):
    """Stored data is missing, has the wrong size or fails its checksum."""


class IoError(Error, OSError):
    """The storage or MPI refused an operation."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class CodecWarning(UserWarning):
    """A notice from the codec, as of a marker for missing values that was not declared."""


def _raise(status: int, message: bytes, path: bytes) -> NoReturn:
    """`status` is a latkit_status of the C interface."""
    kind = (UsageError, FormatError, CorruptError, IoError, OutOfMemoryError)[status - 1]
    error = kind(os.fsdecode(message))
    error.path = os.fsdecode(path) or None
    raise error

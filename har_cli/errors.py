"""The errors that the command line prints as one message."""

import errno

# PyTorch, other C++ libraries and the loader of shared libraries raise no MemoryError, but say one of these.
_NO_MEMORY = ("DefaultCPUAllocator", "bad_alloc", "out of memory", "failed to map segment")


class HarError(Exception):
    """Bad input. The message names the file, the cause and the remedy."""

    exit_status = 2


class CheckFailed(HarError):
    """The input was fine and a check on the result failed: a mismatch or a missed limit."""

    exit_status = 1


class CannotWrite(OSError):
    """A disk is full or read-only. It is no `HarError`, which a sweep takes for a fault of the setting."""

    exit_status = 2

    def __str__(self) -> str:
        return str(self.strerror)


def _is_lack_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    return any(sign in str(error) for sign in _NO_MEMORY)


def explained(error: Exception) -> str | None:
    """What to tell the user. None is a fault in har itself, which keeps its traceback."""
    if isinstance(error, HarError | CannotWrite):
        return str(error)
    if _is_lack_of_memory(error):
        return (
            "There is not enough memory for this command. Use fewer windows (a longer --stride or a lower "
            "--rate in `har preprocess`), fewer --channels, a smaller model or fewer --threads."
        )
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Put that right, and run the command again."
    return None

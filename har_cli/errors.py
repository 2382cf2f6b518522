"""The errors that the command line prints as one message."""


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

"""The one error family. The command line prints its message and exits with its status."""


class HarError(Exception):
    """Bad input. The message names the file, the cause and the remedy."""

    exit_status = 2


class CheckFailed(HarError):
    """The input was fine and a check on the result failed: a mismatch or a missed limit."""

    exit_status = 1

# TEMPORARY: import from har_cli.targets.
from har_cli.targets import ImageOptions  # noqa: F401

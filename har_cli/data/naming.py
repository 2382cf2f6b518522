# TEMPORARY
from har_cli.data.formats.columns import MISSING, channel, role, split_unit, tidy  # noqa: F401

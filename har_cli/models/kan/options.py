# TEMPORARY: import from har_cli.models.options.networks
from har_cli.models.options.networks import DenseOptions, SplineOptions, TemporalOptions, Widths  # noqa: F401

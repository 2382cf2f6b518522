"""From wearable motion recordings to verified Cortex-M4F firmware. `har_cli.stages` is the public API."""

__version__ = "0.1.0"

"""A program as C: the sources that firmware, libraries and Arduino sketches all build on."""

from har_cli.export.model.sources import ModelSources, copy_runtime, write_model

__all__ = ["ModelSources", "copy_runtime", "write_model"]

"""Models as ONNX and TFLite graphs, for other runtimes."""

from har_cli.export.interchange import cosine, tsetlin  # noqa: F401  (registers them)
from har_cli.export.interchange.operators import express_program

__all__ = ["express_program"]

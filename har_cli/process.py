"""Settings for a process that is har's own: the command line's, or a worker's. A library call sets none."""

import atexit
import gc
import os


def tune() -> None:
    """Call it before the heavy imports."""
    # Imports make some hundred thousand lasting objects. By default the collector goes over them again and
    # again, and several times more at exit, which is a third of the time that PyTorch takes.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    # Each of OpenBLAS's threads would spin for 2²⁸ cycles when NumPy loads it, and after every product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read every package's metadata

"""Pictures: one way to open and save a Matplotlib figure, with no display and no global state."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def drawing(path: Path, width: float, height: float, dpi: int = 100) -> Iterator[Figure]:
    """A figure of this size in inches, saved to `path` when the block ends."""
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    # Names are any text: a dollar sign starts no formula, and a glyph that the font lacks is no error.
    with mpl.rc_context(), warnings.catch_warnings(action="ignore"):
        mpl.rcdefaults()  # pictures are hashed, so a matplotlibrc must not change them
        mpl.rcParams.update({"text.parse_math": False, "font.size": 9})
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        # Left to `savefig`, the layout costs a whole drawing of its own.
        figure.set_dpi(dpi)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(path, dpi=dpi, metadata={"Software": None} if path.suffix == ".png" else None)

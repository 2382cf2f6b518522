"""Where shipped files and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parent
# A wheel carries these inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

CATALOGUE = _SHIPPED / "datasets.toml"
FIRMWARE = _SHIPPED / "firmware"
TEMPLATES = _SHIPPED / "templates"


def cache_dir() -> Path:
    """The folder for downloads and compiler caches; `HAR_CACHE` overrides it."""
    return Path(os.environ.get("HAR_CACHE") or user_cache_path("har")).expanduser().absolute()

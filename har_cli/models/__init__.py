"""Models: `Trainer` fits any of them, and `load` opens one. Importing this loads neither torch nor Numba."""

from har_cli.models.base import Fit, Job, Model
from har_cli.models.families import NETWORKS, family, load
from har_cli.models.trainer import Trainer

__all__ = ["NETWORKS", "Fit", "Job", "Model", "Trainer", "family", "load"]

from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe


class WindowsInfo(Info, frozen=True):
    name: str  # the data set's name in the catalogue; "" for a user's recordings
    recipe: Recipe
    classes: tuple[str, ...]
    subjects: tuple[str, ...]  # people, or whatever stands in for them
    inputs: tuple[str, ...]  # the channels that models use unless told otherwise
    split_by: str  # "person", "group", "recording" or "time"
    source_rates_hz: tuple[float, ...] = ()  # as measured, commonest first
    # For each stretch that windows were cut from: its recording, and the second in it at which it starts.
    files: tuple[str, ...] = ()
    offsets_s: tuple[float, ...] = ()

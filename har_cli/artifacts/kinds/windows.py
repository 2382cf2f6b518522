from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe


class BackgroundInfo(Info, frozen=True):
    name: str  # in the catalogue; "" for a user's recordings
    subjects: tuple[str, ...]  # people, or whatever stands in for them
    split_by: str  # "person", "recording" or "time"
    shares_people: bool  # whether a name in both it and the labelled recordings means one person
    source_rate_hz: float
    estimated: tuple[str, ...]  # the gyroscope's channels, if they were worked out from acceleration
    steps: dict[str, float]  # its sensor's resolution, by channel
    limits: dict[str, float]  # and its range, where it was seen to clip
    origins: tuple[
        tuple[int, str, float], ...
    ] = ()  # each stretch's first sample, its file and its time there


class Remark(Info, frozen=True):
    file: str
    text: str


class Gaps(Info, frozen=True):
    file: str
    count: int


class ReadingLog(Info, frozen=True):
    """What reading found. It is kept in `run.reading`, so that a stray file does not change the hash."""

    warnings: list[str]  # guesses and doubts that the user should check
    problems: list[Remark]  # in the samples, such as a dead or clipped sensor
    skipped: list[Remark]  # each file that was not used, with the reason
    gaps: list[Gaps]  # how often each recording was cut at a long gap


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
    events: tuple[str, ...] = ()  # the classes that are events; the others are activities
    event_lead: int = 0  # samples from an event's middle to the end of its window
    background: BackgroundInfo | None = None

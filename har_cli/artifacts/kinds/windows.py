from har_cli.artifacts.kinds.base import Info
from har_cli.recipe import Recipe


class BackgroundInfo(Info, frozen=True):
    name: str  # The data set's name in the catalogue. It is empty for a user's recordings.
    subjects: tuple[str, ...]  # The people, or whatever stands in for them.
    split_by: str  # What the splits keep apart: person, recording or time.
    shares_people: bool  # Whether a name in both it and the labelled recordings means one person.
    source_rate_hz: float  # The measured rate of its recordings.
    estimated: tuple[str, ...]  # The gyroscope's channels, if they were worked out from acceleration.
    steps: dict[str, float]  # Its sensor's resolution, by channel.
    limits: dict[str, float]  # Its sensor's range, for the channels that were seen to clip.
    # For each unbroken stretch: its first sample, its file, and its time in that file.
    origins: tuple[tuple[int, str, float], ...] = ()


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
    name: str  # The data set's name in the catalogue. It is empty for a user's recordings.
    recipe: Recipe  # The windows' channels, rate, length and stride.
    classes: tuple[str, ...]  # The classes, in the order of their numbers.
    subjects: tuple[str, ...]  # The people, or whatever stands in for them.
    inputs: tuple[str, ...]  # The channels that models use by default.
    split_by: str  # What the splits keep apart: person, group, recording or time.
    source_rates_hz: tuple[float, ...] = ()  # The measured rates of the recordings, commonest first.
    files: tuple[str, ...] = ()  # The recording of each unbroken stretch that windows were cut from.
    offsets_s: tuple[float, ...] = ()  # The time in that recording at which each stretch starts.
    events: tuple[str, ...] = ()  # The classes that are events. The others are activities.
    episodes: tuple[str, ...] = ()  # Those of the events that can last for any length of time.
    event_lead: int = 0  # The samples from an event's middle to the end of its window.
    background: BackgroundInfo | None = None  # It is set if --background was given.

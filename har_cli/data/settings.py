"""Options of reading and preprocessing: for the command line, the library, har.toml and datasets.toml."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from har_cli.axes import Axes
from har_cli.data.signal.units import SENSOR_OF, find_unit
from har_cli.options import Option, Options, split

Hertz = Annotated[float, Field(gt=0, le=100_000)]
Samples = Annotated[int, Field(ge=1, le=1_000_000)]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


def _units(given: object) -> object:
    """`acc=mg,gyro=dps` as a mapping. A unit with no name, such as `mg`, is for every sensor of its kind."""
    if not isinstance(given, str):
        return given
    named = {}
    for item in split(given) or [""]:
        name, _, unit = (part.strip() for part in item.rpartition("="))
        if not name and (known := find_unit(unit)):
            name = SENSOR_OF[known.quantity]
        if not name or not unit:
            raise ValueError(f"{item!r} is neither a unit of motion, such as mg, nor NAME=UNIT")
        named[name] = unit
    return named


def _merges(texts: list[str]) -> dict[str, list[str]]:
    merges: dict[str, list[str]] = {}
    for text in texts:
        new, _, old = text.partition("=")
        if not new.strip() or not split(old):
            raise ValueError("write it as 'NEW=A,B'")
        merges.setdefault(new.strip(), []).extend(split(old))
    return merges


class Reading(Options, frozen=True, coerce_numbers_to_str=True):
    """What a user's files do not say about themselves. None leaves it to the files."""

    help_group = "Reading recordings"

    source_rate: Annotated[Hertz | None, Option("The rate of recordings with no time column.", "HZ")] = None
    units: Annotated[
        dict[str, str] | None,
        BeforeValidator(_units),
        Option(
            "Units that the files lack, as in mg, acc=m/s2,gyro=deg/s or acc=1/256g.",
            "[NAME=]UNIT,...",
            parse=",".join,
        ),
    ] = None
    axes: Annotated[
        Axes | None,
        Option("The recording's axes that are the model's x, y and z, as in --axes=-y,x,z.", "X,Y,Z"),
    ] = None
    layout: Annotated[str | None, Option("What the paths say, as in '{label}/{subject}.csv'.", "PATTERN")] = (
        None
    )
    labels: Annotated[
        tuple[Path, ...] | None,
        Option("Labelled intervals: a table, or an Audacity, ELAN or Label Studio file.", "FILE", parse=list),
    ] = None
    merge: Annotated[
        dict[str, Names] | None,
        Option("Rename a class, or make one of several. * stands for any text.", "'NEW=A,B'", parse=_merges),
    ] = None
    exclude: Annotated[
        tuple[str, ...] | None, Option("Leave out these files or folders.", "GLOB", parse=list)
    ] = None
    columns: Annotated[Names | None, Option("Names for all the columns; - leaves one out.")] = None
    time_column: Annotated[str | None, Option("The column of times.", "NAME|none")] = None
    time_unit: Annotated[str | None, Option("The unit of the times, such as ms or 1/32768s.", "UNIT")] = None
    label_column: Annotated[str | None, Option("The column of labels.", "NAME|none")] = None
    subject_column: Annotated[str | None, Option("The column of people.", "NAME|none")] = None
    split_column: Annotated[str | None, Option("The column that says train, val or test.", "NAME|none")] = (
        None
    )
    encoding: Annotated[str | None, Option("The text's encoding, if not Unicode or Western Windows.")] = None
    skip_bad_rows: Annotated[bool | None, Option("Leave out and count unreadable rows.")] = None
    max_gap: Annotated[
        float | None,
        Field(ge=0),
        Option("Interpolate gaps up to this long, and cut at longer ones. Default: 0.25.", "SECONDS"),
    ] = None

    @property
    def longest_gap(self) -> float:
        """In seconds. Shorter gaps are interpolated."""
        return 0.25 if self.max_gap is None else self.max_gap


class ModelReading(Reading, frozen=True):
    """How to read a recording for a model that has been trained."""

    help_group = Reading.help_group

    mapping: Annotated[
        dict[str, str] | None,
        Option("The recording's name for a channel or sensor.", "MODEL=RECORDING,...", flag="--map"),
    ] = None
    check_units: Annotated[
        bool, Option("Accept signals that are unlike the training data in size.", flag="--no-unit-check")
    ] = True


class Settings(Reading, frozen=True):
    """How recordings become windows. None leaves the choice to the preset, the data set or the defaults."""

    help_group = "Windows"

    rate: Annotated[Hertz | None, Option("Resample to this rate. Usually 50.", "HZ")] = None
    unfiltered: Annotated[
        bool | None,
        Option(
            "Lower the rate with no anti-aliasing filter, as a sensor's low-power mode does. Below 50 Hz, "
            "a live image uses that mode only for such a model."
        ),
    ] = None
    window: Annotated[Samples | None, Field(ge=2), Option("A window's length. Usually 128.", "SAMPLES")] = (
        None
    )
    stride: Annotated[
        Samples | None, Option("From one window to the next. Usually half a window.", "SAMPLES")
    ] = None
    channels: Annotated[Names | None, Option("Channels, sensors or sites. Default: motion sensors.")] = None
    inputs: tuple[str, ...] | None = None  # those of `channels` that models use unless told otherwise
    classes: Annotated[
        Names | None, Option("Keep only these classes, and leave out the time with other labels.")
    ] = None
    events: Annotated[
        Names | None,
        Option("Classes that should each give one trigger: gestures, falls or episodes.", "A,B|all"),
    ] = None
    background: Annotated[
        Annotated[str, BeforeValidator(str)] | None,
        Option("Everyday motion with no event in it: a fetched data set, or recordings.", "NAME|PATH"),
    ] = None
    gravity: Annotated[
        Hertz | None, Option("Separate gravity from body motion at this cut-off; 0.3 is usual.", "HZ")
    ] = None
    test_subjects: Annotated[tuple[str, ...] | None, Option("The people to test on.")] = None
    val_subjects: Annotated[tuple[str, ...] | None, Option("The people to validate on.")] = None

    def over(self, base: "Settings") -> "Settings":
        """These settings, with `base` filling in. A stride goes with its window, and inputs with channels."""
        given = self.model_dump(exclude_none=True)
        if self.window not in (None, base.window):
            given.setdefault("stride", None)
        if self.channels:
            given.setdefault("inputs", None)
        return base.model_copy(update=given)

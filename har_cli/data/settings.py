"""Options of reading and preprocessing: for the command line, the library, har.toml and datasets.toml."""

from pathlib import Path
from typing import Annotated, Self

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

    source_rate: Annotated[
        Hertz | None, Option("The sample rate of recordings that have no time column.", "HZ")
    ] = None
    units: Annotated[
        dict[str, str] | None,
        BeforeValidator(_units),
        Option(
            "The units, if the files do not state them, as in mg or acc=m/s2,gyro=deg/s. For raw counts, "
            "give the size of one count, as in acc=1/256g. For an iPhone's reversed sign, give acc=-1g.",
            "[NAME=]UNIT,...",
            parse=",".join,
        ),
    ] = None
    axes: Annotated[
        Axes | None,
        Option(
            "The recording's axes that become the model's x, y and z. With --axes=-y,x,z, the model's x is "
            "the recording's -y. Write it with =, since it may start with a minus sign. Under a mirror "
            "image, such as -x,y,z, angular rate and magnetic field change sign once more.",
            "X,Y,Z",
        ),
    ] = None
    layout: Annotated[
        str | None,
        Option(
            "Where the paths hold the label and the person, as in '{label}/{subject}.csv'. The fields are "
            "{label}, {subject}, {split} and {sensor}. * matches any text within a name, and **/ any "
            "folders. The layout outranks the files' own columns.",
            "PATTERN",
        ),
    ] = None
    labels: Annotated[
        tuple[Path, ...] | None,
        Option(
            "A file of labelled intervals, or a folder of such files. It can be a table with the columns "
            "file, start, end and label, or an export from Audacity, ELAN or Label Studio. An interval with "
            "no label marks the part of a file to which the file's own label applies.",
            "FILE",
            parse=list,
        ),
    ] = None
    merge: Annotated[
        dict[str, Names] | None,
        Option(
            "Rename a class, or make one class of several, as in 'stairs=up,down'. * matches any text. You "
            "can repeat this option.",
            "'NEW=A,B'",
            parse=_merges,
        ),
    ] = None
    exclude: Annotated[
        tuple[str, ...] | None,
        Option(
            "Leave out the files or folders that match this pattern. You can repeat this option.",
            "GLOB",
            parse=list,
        ),
    ] = None
    columns: Annotated[
        Names | None,
        Option(
            "Name every column of files that have no header, or a misleading one, as in "
            "time,ax,ay,az,-,label. A - leaves that column out."
        ),
    ] = None
    time_column: Annotated[
        str | None,
        Option("The column that holds the time. Default: found by its name or its values.", "NAME|none"),
    ] = None
    time_unit: Annotated[
        str | None,
        Option(
            "The unit of the time column, such as ms or 1/32768s. Default: taken from the header, or the "
            "one unit that gives a rate from 8 to 500 Hz.",
            "UNIT",
        ),
    ] = None
    label_column: Annotated[
        str | None,
        Option(
            "The column that holds the label. Default: one with a name such as label or activity.",
            "NAME|none",
        ),
    ] = None
    subject_column: Annotated[
        str | None,
        Option(
            "The column that names the person. Default: one with a name such as subject or user, or one "
            "whose values recur across classes.",
            "NAME|none",
        ),
    ] = None
    split_column: Annotated[
        str | None,
        Option(
            "The column that says train, val or test. Default: found by its name or its values.", "NAME|none"
        ),
    ] = None
    encoding: Annotated[
        str | None,
        Option("The encoding of the text, such as cp1250. Default: detected, or asked about if unclear."),
    ] = None
    skip_bad_rows: Annotated[
        bool | None,
        Option("Leave out rows that cannot be read, such as a serial log's half lines, and count them."),
    ] = None
    max_gap: Annotated[
        float | None,
        Field(ge=0),
        Option(
            "Interpolate across gaps up to this long, and cut the recording at longer ones. Default: 0.25.",
            "SECONDS",
        ),
    ] = None

    @property
    def longest_gap(self) -> float:
        """In seconds. Shorter gaps are interpolated."""
        return 0.25 if self.max_gap is None else self.max_gap

    def trusting_times(self) -> Self:
        """For files whose times need not agree with `source_rate`, since it is meant for other files."""
        return self.model_copy(update={"source_rate": None})

    def over(self, base: "Reading") -> Self:
        """These options, with `base` filling in. Units, merges and patterns to exclude add up."""
        shared = type(self).model_fields.keys() & type(base).model_fields.keys()
        values = {name: getattr(base, name) for name in shared if getattr(self, name) is None}
        if self.units and base.units:  # the last unit that fits a channel counts
            kept = {name: unit for name, unit in base.units.items() if name not in self.units}
            values["units"] = kept | self.units
        if self.merge and base.merge:  # the first merge that fits a class counts
            values["merge"] = {
                new: tuple(dict.fromkeys((*base.merge.get(new, ()), *self.merge.get(new, ()))))
                for new in self.merge | base.merge
            }
        if self.exclude and base.exclude:
            values["exclude"] = tuple(dict.fromkeys((*base.exclude, *self.exclude)))
        return self.model_copy(update=values)


class ModelReading(Reading, frozen=True):
    """How to read a recording for a model that has been trained."""

    help_group = Reading.help_group

    mapping: Annotated[
        dict[str, str] | None,
        Option(
            "Say which of the recording's channels or sensors is which of the model's, as in acc=left_acc. "
            "Default: matched by name and meaning.",
            "MODEL=RECORDING,...",
            flag="--map",
        ),
    ] = None
    check_units: Annotated[
        bool,
        Option(
            "Go on even if a sensor's values are so unlike the training data that their unit seems wrong.",
            flag="--no-unit-check",
        ),
    ] = True


class Settings(Reading, frozen=True):
    """How recordings become windows. None leaves the choice to the preset, the data set or the defaults."""

    help_group = "Windows"

    rate: Annotated[
        Hertz | None,
        Option(
            "The sample rate of the windows. Give the rate at which your firmware will sample. Default: the "
            "data set's own, 25 with --events, and otherwise 50; a sensor slower than 45 Hz keeps its rate.",
            "HZ",
        ),
    ] = None
    unfiltered: Annotated[
        bool | None,
        Option(
            "Lower the rate with no anti-aliasing filter, as a sensor's low-power mode does. Below 50 Hz, "
            "a live image uses that mode only for such a model."
        ),
    ] = None
    window: Annotated[
        Samples | None,
        Field(ge=2),
        Option(
            "The length of a window, at --rate. Default: the data set's own, 1.6 times the median length of "
            "short events, and otherwise about 2.56 s.",
            "SAMPLES",
        ),
    ] = None
    stride: Annotated[
        Samples | None,
        Option(
            "The distance from the start of one window to the next. Default: half a window, or with "
            "--events 4 samples or more.",
            "SAMPLES",
        ),
    ] = None
    channels: Annotated[
        Names | None,
        Option(
            "Use only these channels (acc_x), sensors (acc) or body sites (ankle). Default: the motion "
            "sensors."
        ),
    ] = None
    inputs: tuple[str, ...] | None = None  # those of `channels` that models use unless told otherwise
    classes: Annotated[
        Names | None,
        Option("Keep only these classes, and leave out the time with other labels. Default: all."),
    ] = None
    events: Annotated[
        Names | None,
        Option(
            "The classes that should give one trigger each time they happen, such as gestures, falls or "
            "episodes. Other classes stay activities.",
            "A,B|all",
        ),
    ] = None
    background: Annotated[
        Annotated[str, BeforeValidator(str)] | None,
        Option(
            "Unlabelled everyday motion with none of your classes in it: a fetched data set, or a folder of "
            "recordings. It reduces false triggers, and sharpens the answer `unknown`. Give each person a "
            "folder, since it is split by person too. Its reading options come from its own har.toml, or "
            "else from the labelled recordings.",
            "NAME|PATH",
        ),
    ] = None
    gravity: Annotated[
        Hertz | None,
        Option(
            "Replace each acceleration channel by two, NAME_gravity and NAME_body, with a filter at this "
            "cut-off. 0.3 is usual.",
            "HZ",
        ),
    ] = None
    test_subjects: Annotated[
        tuple[str, ...] | None,
        Option(
            "The people to test on. Default: the data set's own choice, or every fourth person in order of "
            "name."
        ),
    ] = None
    val_subjects: Annotated[
        tuple[str, ...] | None, Option("The people to validate on. Default: about an eighth of them.")
    ] = None

    def over(self, base: Reading) -> Self:
        """A stride goes with its window, and inputs go with their channels."""
        merged = super().over(base)
        if self.window not in (None, getattr(base, "window", None)):
            merged = merged.model_copy(update={"stride": self.stride})
        return merged.model_copy(update={"inputs": self.inputs}) if self.channels else merged

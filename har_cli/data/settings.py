"""Options of reading and preprocessing, shared by the command line, the library and datasets.toml."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, PositiveInt, ValidationError

from har_cli.errors import HarError

Hertz = Annotated[float, Field(gt=0, le=100_000)]


class Reading(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False):
    """What a user's files do not say about themselves. None leaves it to the files."""

    source_rate: Hertz | None = None
    units: dict[str, str] | None = None  # by channel, sensor or quantity
    layout: str | None = None
    columns: tuple[str, ...] | None = None  # names for all columns, in place of the header's
    time_column: str | None = None  # for all four, "none" means that there is none
    label_column: str | None = None
    subject_column: str | None = None
    split_column: str | None = None
    time_unit: str | None = None
    encoding: str | None = None
    skip_bad_rows: bool | None = None
    max_gap: Annotated[float, Field(ge=0)] | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """As the constructor, but a bad value is a HarError that names its option."""
        try:
            return cls(**options)
        except ValidationError as error:
            first = error.errors()[0]
            option = str(first["loc"][0]).replace("_", "-")
            raise HarError(f"--{option} {first['input']}: {first['msg'].lower()}.") from error

    @property
    def longest_gap(self) -> float:
        """In seconds. Shorter gaps are interpolated."""
        return 0.25 if self.max_gap is None else self.max_gap


class Settings(Reading, frozen=True):
    """How recordings become windows. None leaves the choice to the preset, the data set or the defaults."""

    rate: Hertz | None = None
    window: Annotated[int, Field(ge=2, le=1_000_000)] | None = None
    stride: Annotated[PositiveInt, Field(le=1_000_000)] | None = None
    channels: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    inputs: tuple[str, ...] | None = None  # those of `channels` that models use unless told otherwise
    classes: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    gravity: Hertz | None = None
    test_subjects: tuple[str, ...] | None = None
    val_subjects: tuple[str, ...] | None = None

    def over(self, base: "Settings") -> "Settings":
        """These settings, with `base` filling in. A stride goes with its window, and inputs with channels."""
        outdated = {"stride": None} if self.window not in (None, base.window) else {}
        outdated |= {"inputs": None} if self.channels else {}
        return base.model_copy(update=outdated | self.model_dump(exclude_none=True))

"""Finding a class by the name that a user types."""

import difflib
import re
from collections.abc import Iterable, Sequence

from har_cli.errors import HarError


def words(name: str) -> str:
    """A class's name as a phrase: `WALKING_UPSTAIRS` and `walking-upstairs` are both `walking upstairs`."""
    return " ".join(re.split(r"[\s_-]+", name.casefold())).strip()


def suggestion(name: str, known: Iterable[str]) -> str:
    known = list(known)
    close = difflib.get_close_matches(words(name), [words(each) for each in known], 1, 0.75)
    meant = [each for each in known if words(each) in close]
    return f"Did you mean {meant[0]}?" if meant else f"Choose from: {', '.join(known)}."


def class_named(name: str, classes: Sequence[str]) -> str | None:
    """The class of exactly this name, or else of the same words."""
    return name if name in classes else next((each for each in classes if words(each) == words(name)), None)


def find_class(name: str, classes: Sequence[str], option: str) -> str:
    """`class_named`, for a name given with `option`, which must be there."""
    if (found := class_named(name, classes)) is None:
        raise HarError(f"{option}: there is no class {name!r}. {suggestion(name, classes)}")
    return found

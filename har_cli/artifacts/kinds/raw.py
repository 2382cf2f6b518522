from har_cli.artifacts.kinds.base import Info


class RawInfo(Info, frozen=True):
    name: str = ""  # the data set's name in the catalogue
    licence: str = ""
    citation: str = ""

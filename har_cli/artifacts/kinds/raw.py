from har_cli.artifacts.kinds.base import Info


class RawInfo(Info, frozen=True):
    name: str = ""  # The data set's name in the catalogue.
    licence: str = ""  # Its licence.
    citation: str = ""  # The work to cite for it.

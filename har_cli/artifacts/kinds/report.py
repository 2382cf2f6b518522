from har_cli.artifacts.kinds.base import Info


class ReportInfo(Info, frozen=True):
    sections: list[str]  # The page's sections.

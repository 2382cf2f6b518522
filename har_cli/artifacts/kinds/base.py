from pydantic import BaseModel


class Info(BaseModel, frozen=True, extra="forbid", defer_build=True):
    """What a reader needs besides an artifact's files. Give a new field a default, for older artifacts."""

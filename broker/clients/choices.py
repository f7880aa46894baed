"""The values that the options of `setup` accept."""

from dataclasses import dataclass
from enum import StrEnum


class Via(StrEnum):
    HTTP = "http"
    CONNECT = "connect"


class Dialect(StrEnum):
    NATIVE = "native"
    DEBUGMCP = "debugmcp"
    DOTNET = "dotnet"
    INTELLIJ = "intellij"


@dataclass(frozen=True)
class Choices:
    via: Via | None = None
    dialect: Dialect | None = None
    for_user: bool = False

"""What to build and run, whether the caller gave a path, a module or a command."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Job:
    # A tool, such as make or a script, is not debugged itself: its `go run` and `go test` are.
    kind: Literal["program", "tests", "binary", "tool"]
    # The folder in the sandbox that `targets` are relative to.
    folder: str
    # Packages or files, as the go command takes them; or the one binary.
    targets: tuple[str, ...]
    args: tuple[str, ...]
    build_flags: tuple[str, ...] = ()
    # The function that `stop_on_entry` stops in.
    entry: str | None = "main.main"

"""What is to be built and run, whichever way the caller put it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Job:
    kind: Literal["program", "tests", "binary"]
    # Where `targets` are named from, in the sandbox.
    folder: str
    # Packages or files, as the go command takes them; or the one binary.
    targets: tuple[str, ...]
    args: tuple[str, ...]
    build_flags: tuple[str, ...] = ()
    # The function that `stop_on_entry` stops in.
    entry: str | None = "main.main"

"""Workspace-relative folders, where a dot is the root."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath


def upwards(folder: str) -> list[str]:
    """Return the folder, then each of its parents."""
    start = PurePosixPath(folder)
    return [str(parent) for parent in (start, *start.parents)]


def prefix_of(folder: str) -> str:
    """Return the prefix of every path inside the folder."""
    return "" if folder == "." else f"{folder}/"


def at_or_above(files: Collection[str], folder: str, names: Sequence[str]) -> list[str]:
    """The files of those names that are in the folder, or in one above it."""
    return [path for above in upwards(folder) for name in names if (path := prefix_of(above) + name) in files]

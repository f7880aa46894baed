"""Finds the workspace's sources for a program that was built somewhere else."""

from collections import Counter
from pathlib import Path

import gdb

from debugger.frames import SYSTEM_SOURCE


def own_files() -> list[str]:
    listed = gdb.execute_mi("-file-list-exec-source-files")["files"]
    files = {item.get("fullname", item["file"]) for item in listed}
    return sorted(file for file in files if not SYSTEM_SOURCE.match(file))


def relocate(workspace: Path) -> bool:
    """The folder that it was built in is the one whose removal leaves the most files that the workspace has.

    Returns whether the program names any source of its own.
    """
    paths = [Path(file) for file in own_files()]
    votes = Counter(
        folder
        for path in paths
        for folder in reversed(path.parents[:-1])
        if (workspace / path.relative_to(folder)).is_file()
    )
    for folder, _ in votes.most_common(1):
        gdb.execute(f"set substitute-path {_quoted(folder)} {_quoted(workspace)}")
    return bool(paths)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'

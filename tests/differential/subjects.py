"""A published package's tests, and what a run of them without the debugger showed."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plain:
    """Lines are pairs of a workspace's file and a number."""

    exit_code: int
    output: str
    # For each line that the witness can count exactly, how often it was reached. Zero for one that never was.
    counts: dict[tuple[str, int], int]
    # Every line that ran, in the files that the witness watched.
    ran: set[tuple[str, int]]


@dataclass(frozen=True)
class Subject:
    name: str
    # Fills an empty folder with the package.
    fetch: Callable[[Path], None]
    # What `start_debugging` is given.
    launch: dict
    # Runs the tests in a copy of that folder: once plainly, and once for the witness.
    observe: Callable[[Path], Plain]
    # What two runs' outputs must have in common: all but times, addresses and the build's chatter.
    essence: Callable[[str], object]


def in_image(image, folder, script):
    """Runs a shell script in the folder, as /workspace, with the toolchain that the debugged run has."""
    options = ["--rm", "--user", str(os.getuid()), "-e", "HOME=/tmp", "--entrypoint", "sh"]
    command = [
        "docker",
        "run",
        *options,
        "-v",
        f"{folder}:/workspace",
        "-w",
        "/workspace",
        image,
        "-c",
        script,
    ]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

"""What every way of building needs."""

import hashlib
import json
import mmap
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

ADAPTER = Path(__file__).parent.parent
OUTPUTS = Path.home() / ".cache/builds"
JOBS = str(min(4, len(os.sched_getaffinity(0))))
_ELF_MACHINES = {"x86_64": 62, "aarch64": 183}
_MOST_LISTED = 20
_LINES_OF_FAILURE = 8


class Failed(Exception):
    """There is nothing to run, though no compiler has failed. The message heads the reply."""


class ToolFailed(Exception):
    """A compiler or a build tool has failed, and has said why."""

    def __init__(self, status: int) -> None:
        self.code = status if status > 0 else 128 - status


class NotConfigured(ToolFailed):
    """A build system has failed before it came to compile. The project may have another."""


@dataclass(frozen=True)
class Request:
    language: str
    # program, module, test or command; or cargo, for a command of its.
    kind: str
    workspace: Path
    # A file or a folder.
    path: Path
    # The module or the test, or empty.
    name: str
    # A command's words.
    words: list[str]
    has_own_build: bool
    is_recorded: bool
    # For Rust, the words of `record`.
    record: list[str]

    @classmethod
    def parse(cls, text: str) -> "Request":
        given = json.loads(text)
        return cls(**given | {key: Path(given[key]) for key in ("workspace", "path")})

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self.workspace)

    def folders(self) -> list[Path]:
        """From the path's own, up to the workspace's root."""
        return [parent for parent in (self.path, *self.path.parents) if parent.is_relative_to(self.workspace)]

    def projects(self, manifest: str, declaration: str) -> list[Path]:
        """The folders whose manifest declares a project. The outermost, which authors build, is first."""
        files = filter(Path.is_file, (folder / manifest for folder in reversed(self.folders())))
        pattern = re.compile(rf"(?im)^\s*{declaration}\s*\(")
        return [file.parent for file in files if pattern.search(file.read_text(errors="replace"))]


@dataclass(frozen=True)
class Runnable:
    argv: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    # If so, its debug information has the paths of another machine.
    is_prebuilt: bool = False
    # Where the build system would run it.
    cwd: str | None = None
    # For the reply.
    note: str = ""
    # Unity cannot be told to run one test, so the debugger skips the others.
    unity_test: str = ""
    # If not, a recorded run is stepped.
    is_instrumented: bool = False


def run(*words: object, cwd: Path | None = None, env: Mapping[str, str] = {}, capture: bool = False) -> str:
    """What it writes to stderr, and to stdout unless that is captured, is the build's output."""
    done = attempt(*words, cwd=cwd, env=env, capture=capture)
    if done.returncode:
        raise ToolFailed(done.returncode)
    return done.stdout or ""


def configure(*words: object, cwd: Path | None = None, env: Mapping[str, str] = {}) -> None:
    """Its many lines of checks are shown only if it fails."""
    done = attempt(*words, cwd=cwd, env=env, capture=True)
    if done.returncode:
        sys.stderr.writelines(done.stdout.splitlines(keepends=True)[-_LINES_OF_FAILURE:])
        raise NotConfigured(done.returncode)


def ask(program: Runnable, *flags: str) -> str:
    """What a test program prints with these flags, in place of its own."""
    cwd = Path(program.cwd) if program.cwd else None
    return attempt(program.argv[0], *flags, cwd=cwd, env=program.env, capture=True, quiet=True).stdout


def list_tests(program: Runnable, *flags: str) -> str:
    """This runs the program's own start-up code, whose failure is not the build's."""
    done = attempt(*program.argv, *flags, env=program.env, capture=True)
    if code := done.returncode:
        ending = f"with code {code}" if code > 0 else f"by {signal.Signals(-code).name}"
        raise Failed(
            f"{Path(program.argv[0]).name} was built, but ended {ending} when asked for its tests. "
            "To debug its start, name it as `program`."
        )
    return done.stdout


def attempt(
    *words: object,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    capture: bool = False,
    quiet: bool = False,
) -> subprocess.CompletedProcess[str]:
    if not shutil.which(str(words[0])):
        raise Failed(
            f"The image has no {words[0]}. Add it to the image, or name a program that is already built."
        )
    return subprocess.run(
        [str(word) for word in words],
        cwd=cwd,
        env={**os.environ, **env},
        errors="replace",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        stderr=subprocess.DEVNULL if quiet else None,
    )


def cache_for(path: Path, purpose: str) -> Path:
    """A folder for later builds. It is removed after a change that the build's tool may not notice."""
    folder = OUTPUTS / f"{purpose}-{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def variant() -> str:
    """Ends the name of a folder of objects, to keep instrumented ones apart."""
    return "-recorded" if os.environ.get("DEBUG_INSTRUMENTS") else ""


def header(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(20)
    except OSError:
        return b""


def is_elf(path: Path) -> bool:
    return header(path).startswith(b"\x7fELF")


def prebuilt(path: Path, request: Request) -> Runnable:
    machine = os.uname().machine
    if not is_elf(path) or header(path)[18] != _ELF_MACHINES.get(machine):
        raise Failed(
            f"{request.shown(path)} is not a Linux program for {machine}. "
            "Name its source file as `program`, and it is built here."
        )
    path.chmod(path.stat().st_mode | 0o100)
    return Runnable([str(path)], is_prebuilt=True)


def files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            folder for folder in folders if not folder.startswith(".") and folder != "CMakeFiles"
        )
        yield from (Path(parent, name) for name in sorted(names))


def contains(path: Path, wanted: bytes) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(wanted) >= 0


def listed(names: Iterable[str]) -> str:
    every = sorted(set(names))
    return ", ".join(every[:_MOST_LISTED]) + (", …" if len(every) > _MOST_LISTED else "") or "none"


def only(names: list[str], what: str) -> str:
    if len(names) != 1:
        raise Failed(
            f"{what} leads to {len(names)} programs{': ' + listed(names) if names else ''}. "
            "Name the source file that has `main`, or pass a program's name as `module`."
        )
    return names[0]

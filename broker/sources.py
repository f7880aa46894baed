"""Source files as the program sees them, read from the sandbox."""

import asyncio
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import decode_source

from broker.errors import InvalidRequest, NotFound
from broker.languages.base import Language
from broker.redaction.redactor import Redactor
from broker.replies import Frame, SourceLine
from broker.sandboxes.sandbox import Sandbox
from broker.workspaces.paths import Match, Paths, to_posix
from broker.workspaces.snapshot import Snapshot
from broker.workspaces.text import decode

_LARGEST_SOURCE_BYTES = 8 * 1024 * 1024
_LARGEST_SEARCHED_FOR_SECRETS = 512 * 1024
_MOST_CACHED = 32
_LONGEST_LINE = 400
_BEFORE_COLUMN, _AFTER_COLUMN = 60, 150
_IGNORING_A_LONE_RETURN = (".go", ".rb", ".rs")
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_LIBRARY_FOLDER = re.compile(r"(?:\A|/)(?:node_modules|vendor)/")


@dataclass(frozen=True)
class Source:
    lines: list[str]

    @classmethod
    def of(cls, file: str, text: str) -> "Source":
        """Splits the text into lines as the file's language counts them."""
        ending = r"\r?\n" if file.endswith(_IGNORING_A_LONE_RETURN) else r"\r\n|\r|\n"
        return cls(re.split(ending, re.sub(rf"({ending})\Z", "", text)))

    def excerpt(self, first: int, count: int) -> tuple[SourceLine, ...]:
        numbers = range(max(first, 1), min(first + count, len(self.lines) + 1))
        return tuple(SourceLine(number, self.code(number)) for number in numbers)

    def next_code(self, line: int, comments: tuple[str, ...]) -> int:
        """The first line from this one on that is neither blank nor a comment."""
        in_block = False
        for number, text in enumerate(map(str.strip, self.lines), 1):
            is_comment = in_block or (text.startswith("/*") and "//" in comments)
            in_block = is_comment and "*/" not in text
            rest = text.partition("*/")[2].strip() if is_comment else text
            if number >= line and rest and not rest.startswith(comments):
                return number
        return line

    def holding(self, text: str) -> list[int]:
        """Finds `text`, ignoring spacing. Prefers whole-line matches, then lines that are not comments."""
        wanted = "".join(text.strip().partition("\n")[0].split())
        lines = ["".join(line.split()) for line in self.lines]
        found = [number for number, line in enumerate(lines, 1) if wanted in line]
        whole = [number for number in found if lines[number - 1] == wanted]
        return whole or [number for number in found if not lines[number - 1].startswith(("#", "//"))] or found

    def code(self, number: int) -> str:
        line = self.lines[number - 1] if 0 < number <= len(self.lines) else ""
        return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}… ({len(line)} chars)"


class Sources:
    """A file is named relative to the workspace, or else by its absolute path in the sandbox."""

    def __init__(self, sandbox: Sandbox, snapshot: Snapshot, language: Language, redactor: Redactor) -> None:
        self.comments = language.comments
        self._sandbox = sandbox
        self._snapshot = snapshot
        self._language = language
        self._paths = Paths(snapshot, sandbox.workspace)
        self._redactor = redactor
        self._cache: dict[str, Source] = {}

    def in_sandbox(self, file: str) -> str:
        return posixpath.join(self._sandbox.workspace, file)

    def name_of(self, sandbox_path: str) -> tuple[str, bool]:
        """The name to show, and whether the file is a library's."""
        relative = sandbox_path.removeprefix(self._sandbox.workspace + "/")
        return relative, relative == sandbox_path or bool(_LIBRARY_FOLDER.search(relative))

    async def locate(self, given: str) -> Match:
        if exact := self._paths.exact(given):
            return Match(exact)
        name = self._paths.relative(given) or posixpath.normpath(to_posix(given))
        # A library's file, or one that the program has written.
        there = None if name.startswith("..") or "\0" in name else await self.find(name)
        if _INSTALLED.match(name) and not there and (installed := await self._find_installed(name)):
            return installed
        try:
            match = self._paths.file(given)
        except (InvalidRequest, NotFound) as error:
            if there:
                return Match(name)
            if isinstance(error, NotFound) and (installed := await self._find_installed(name)):
                return installed
            raise
        # A process sandbox can see the caller's own copy of a file, which is not the one that runs.
        is_another_file = there and (not name.startswith("/") or there != await self.find(match.path))
        return Match(name) if is_another_file else match

    async def _find_installed(self, name: str) -> Match | None:
        """Finds a dependency's file by its ending, such as flask/app.py, or its path in the caller's venv."""
        found = await self._sandbox.find_under_home(_INSTALLED.sub("", name).lstrip("/"))
        if len(found) > 1:
            raise InvalidRequest(f"{name} could be {' or '.join(found)}. Name one of them.")
        return Match(found[0], guessed=True) if found else None

    async def find_definition(self, function: str, file: str | None) -> tuple[str, int] | None:
        """Where a function's body begins, or None if the debugger is to find it."""
        if self._language.find_function is None:
            return None
        own = (path for path in self._snapshot.files if path.endswith(self._language.source_extensions))
        files = ((path, Source.of(path, self._snapshot.read(path) or "").lines) for path in own)
        # The named file may be a dependency's, which only the sandbox has.
        named = [(file, (await self.read(file)).lines)] if file else None
        found = await asyncio.to_thread(self._language.find_function, function, named or files)
        if len(found) == 1:
            return found[0]
        if places := ", ".join(f"{path}:{line}" for path, line in found[:10]):
            raise InvalidRequest(f"{function} is defined at {places}. Give its `file` too, or a `line`.")
        if file:
            raise InvalidRequest(f"No function {function} is defined in {file}. Give a `line` or `text`.")
        raise InvalidRequest(
            f"No function {function} is in the workspace. For a dependency's, give its `file` too."
        )

    async def find(self, file: str) -> Source | None:
        if file not in self._cache:
            content = await self._sandbox.read_file(self.in_sandbox(file), _LARGEST_SOURCE_BYTES)
            if content is None:
                return None
            if len(self._cache) >= _MOST_CACHED:
                del self._cache[next(iter(self._cache))]
            text = decode(content)
            if file.endswith(".py"):  # it may declare any encoding
                with suppress(SyntaxError, ValueError, LookupError):
                    text = decode_source(content)
            if not file.startswith("/") and len(text) <= _LARGEST_SEARCHED_FOR_SECRETS:
                # Learn its secrets now: a constant may be printed, and one line of a key looks harmless.
                self._redactor.mask(text, code=True)
            self._cache[file] = Source.of(file, text)
        return self._cache[file]

    async def around(self, frame: Frame, first: int, count: int) -> tuple[SourceLine, ...]:
        """Returns lines of the frame's file. A minified line is cut to the part around the frame's column."""
        source = await self.find(frame.file)
        lines = source.excerpt(first, count) if source else ()
        text = source.lines[frame.line - 1] if source and 0 < frame.line <= len(source.lines) else ""
        if len(text) <= _LONGEST_LINE or frame.column <= _BEFORE_COLUMN:
            return lines
        at = frame.column - 1
        before, after = (
            self._redactor.mask_between(
                text[:start][-_LONGEST_LINE:], text[start:end], text[end:][:_LONGEST_LINE], code=True
            )
            for start, end in ((at - _BEFORE_COLUMN, at), (at, at + _AFTER_COLUMN))
        )
        shown = SourceLine(frame.line, f"…{before}▸{after}… (column {frame.column} of {len(text)})")
        return tuple(shown if line.line == frame.line else line for line in lines)

    async def read(self, file: str) -> Source:
        source = await self.find(file)
        if source is None:
            raise NotFound(f"{file} is no longer in the sandbox. Name another file, or restart_debugging.")
        if "\0" in source.lines[0]:
            raise InvalidRequest(f"{file} is not a text file. Name a source file.")
        return source

"""Translates between the editor's paths and the workspace's, which are relative to its root."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from broker.dap.codec import Message

# What nvim-dap calls a buffer that it filled from a source reference.
_FETCHED = re.compile(r"dap-src://\d+/(\d+)/.*")


class LocalCopy:
    def __init__(self, root: Path) -> None:
        # Symbolic links are not resolved, so that paths match the editor's.
        self.root = Path(os.path.abspath(root))

    def inbound(self, request: Message) -> None:
        arguments = request.get("arguments")
        source = arguments.get("source") if isinstance(arguments, dict) else None
        if not isinstance(source, dict) or not isinstance(path := source.get("path"), str) or "\0" in path:
            return
        if fetched := _FETCHED.fullmatch(path):
            del source["path"]
            source["sourceReference"] = int(fetched[1][:9])
        elif os.path.isabs(path) and not source.get("sourceReference"):
            source["path"] = self._relative(Path(os.path.normpath(path))) or path

    def outbound(self, message: Message) -> None:
        body = message.get("body") or {}
        for holder in (*body.get("stackFrames", ()), *body.get("breakpoints", ()), body.get("breakpoint")):
            source = (holder or {}).get("source")
            if holder and source and (file := self._local(source["path"])) and _is_as_it_ran(file, source):
                holder["source"] = {"name": source["name"], "path": str(file)}

    def _relative(self, path: Path) -> str | None:
        for root, candidate in ((self.root, path), (self.root.resolve(), Path(os.path.realpath(path)))):
            if candidate.is_relative_to(root):
                return candidate.relative_to(root).as_posix()
        return None

    def _local(self, name: str) -> Path | None:
        """The name comes from the debugged program, which must not choose a file outside the root to open."""
        file = Path(os.path.normpath(self.root / name))
        return (
            file
            if not os.path.isabs(name) and file.is_relative_to(self.root) and os.path.isfile(file)
            else None
        )


def _is_as_it_ran(file: Path, source: Message) -> bool:
    """A recording's source has a checksum, of lines that end in LF. A file edited since would mislead."""
    for checksum in source.get("checksums", ()):
        with suppress(OSError, ValueError):
            text = file.read_text(encoding="utf-8-sig").removesuffix("\n") + "\n"
            return bool(hashlib.sha256(text.encode()).hexdigest() == checksum["checksum"])
        return False
    return True

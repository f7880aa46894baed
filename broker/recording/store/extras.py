"""The parts that a recording may lack: its source files, and its explanation.

files.json          each file's name, and the SHA-256 of its masked text
files/DIGEST        that text
explanation.json    a `findings.Explanation`
"""

import hashlib
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from broker.errors import NotFound
from broker.recording.model import Recording
from broker.recording.moments import RecordedText
from broker.redaction.printable import printable
from broker.redaction.redactor import Redactor

_FILES, _EXPLANATION = "files.json", "explanation.json"
_LARGEST_FILE, _ALL_FILES = 512 * 1024, 4 * 1024 * 1024
# A site's line comes from the sandbox, and may be any number.
_LAST_LINE = 1_000_000


def add_files(file: Path, texts: Mapping[str, Sequence[str]], redactor: Redactor) -> None:
    """Files that come earlier in `texts` have the first claim on the room."""
    digests, room = dict[str, str](), _ALL_FILES
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, lines in texts.items():
            if not 0 < (size := sum(map(len, lines)) + len(lines)) <= min(_LARGEST_FILE, room):
                continue
            room -= size
            text = printable("".join(f"{line}\n" for line in lines).replace("\r", " "))
            # A copy, since an example in a library's comments must not mask the program's values.
            content = redactor.copy().mask_file(text).encode()
            if (digest := hashlib.sha256(content).hexdigest()) not in digests.values():
                archive.writestr(f"files/{digest}", content)
            digests[name] = digest
        archive.writestr(_FILES, json.dumps(digests))


def digest_of(recording: Recording, name: str) -> str | None:
    return recording.once(_digests, recording).get(name)


def text_of(recording: Recording, name: str) -> RecordedText:
    if (digest := digest_of(recording, name)) and (content := recording.blocks.part(f"files/{digest}")):
        return RecordedText(tuple(content.decode().removesuffix("\n").split("\n")), is_whole=True)
    if all(function.file != name for function in recording.functions):
        raise NotFound(f"Nothing in {name[:300]} ran in this recording.")
    statements: dict[str, str] = recording.blocks.description["source"].get(name, {})
    last = min(max(map(int, statements), default=1), _LAST_LINE)
    return RecordedText(tuple(statements.get(str(line), "") for line in range(1, last + 1)), is_whole=False)


def add_explanation(file: Path, explanation: str) -> None:
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_EXPLANATION, explanation)


def explanation_of(recording: Recording) -> str | None:
    content = recording.blocks.part(_EXPLANATION)
    return content.decode() if content else None


def _digests(recording: Recording) -> dict[str, str]:
    return dict(json.loads(recording.blocks.part(_FILES) or "{}"))

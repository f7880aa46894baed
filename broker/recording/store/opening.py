"""Opens a stored recording of any format."""

import gzip
import json
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from broker.errors import Unavailable
from broker.recording.model import Recording
from broker.recording.store import format1
from broker.recording.store.blocks import FORMAT, BlockReader
from broker.recording.store.building import Builder
from broker.redaction.redactor import Redactor

_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile)
_DAMAGED = "The stored recording is damaged. Record the run again."


@contextmanager
def opened(file: Path) -> Iterator[Recording]:
    """Format 1 is converted beside the file, each time."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        try:
            if not zipfile.is_zipfile(file):
                document = json.loads(gzip.decompress(file.read_bytes()))
                _convert(document, Path(folder), file := Path(folder, "converted"))
            blocks = BlockReader(file)
            _require_known(blocks.description["format"])
            recording = Recording(blocks)
        except (*_DAMAGE, ValueError, LookupError, TypeError):
            raise Unavailable(_DAMAGED) from None
        try:
            with closing(blocks):
                yield recording
        except _DAMAGE:
            raise Unavailable(_DAMAGED) from None


def _require_known(version: int) -> None:
    if version > FORMAT:
        raise Unavailable(
            f"The recording is in format {version}, and this broker reads up to {FORMAT}. "
            "Upgrade it, or record the run again."
        )


def _convert(document: dict[str, Any], folder: Path, file: Path) -> None:
    _require_known(document["format"])
    described = format1.write_event_files(document, folder) | {
        name: document[name] for name in ("functions", "source")
    }
    Builder(folder, "").build(file, Redactor(), dict, document["notes"], **described)

"""`debug-broker backup` and `debug-broker restore`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from broker.errors import InvalidRequest, Unavailable, WrongState

if TYPE_CHECKING:
    from broker.audit.chain import Verdict


def backup(
    file: Annotated[str, typer.Argument(help="A new file, such as broker.tar.gz; - writes to stdout.")],
    key: Annotated[
        bool, typer.Option("--key/--no-key", help="Whether the data folder's key and first token go in.")
    ] = True,
) -> None:
    """Save the database, uploads and recordings in one file. The broker may be running."""
    from broker.service.backup import back_up, sqlite_file
    from broker.service.installation import Installation
    from broker.settings import load_settings

    settings = load_settings()
    sqlite_file(settings)
    if file == "-" and sys.stdout.isatty():
        raise InvalidRequest("A backup is not text. Redirect it to a file; `docker compose exec` needs -T.")
    installation = Installation.open(settings, create=False)
    try:
        with nullcontext(sys.stdout.buffer) if file == "-" else _new_file(Path(file)) as output:
            verdict = back_up(installation, settings, output, with_key=key)
            output.flush()
    except OSError as error:
        raise Unavailable(f"No backup was made: {error}. Check the path, and the room on its disk.") from None
    has_key = key and settings.key_file is None
    advice = "It holds the key, so guard it." if has_key else "It holds no key, and a restore needs that too."
    _report(f"Backed up. {advice}", verdict)


def restore(
    file: Annotated[str, typer.Argument(help="What `backup` wrote; - reads stdin.")],
) -> None:
    """Put a backup in a data folder that has no database. It never overwrites."""
    from broker.service import restore as restoring
    from broker.settings import load_settings

    if file == "-" and sys.stdin.isatty():
        raise InvalidRequest("Redirect the backup to stdin; `docker compose run` needs -T.")
    settings = load_settings()
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as source:
            restored = restoring.restore(settings, source)
    except OSError as error:
        raise Unavailable(f"It was not restored: {error}. Put that right, and run it again.") from None
    _report(
        f"Restored {settings.data_dir} as it was at {restored.time}. Revoke again any token revoked since.",
        restored.verdict,
    )


def _report(done: str, verdict: "Verdict") -> None:
    print(done, file=sys.stderr)
    if verdict.problem:
        print(f"But its audit log is BROKEN: {verdict.problem}.", file=sys.stderr)
        raise typer.Exit(3)
    print(f"Its {verdict.records} audit records verify, up to the head {verdict.head}", file=sys.stderr)


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Create a file that only its owner can read, and that appears only once it is complete."""

    def require_absent() -> None:
        if os.path.lexists(path):
            raise WrongState(f"A backup never overwrites, and {path} exists. Name a new file.")

    require_absent()
    if not path.parent.is_dir():
        raise InvalidRequest(f"There is no folder {path.parent}. Make it, or name another.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as output:
            yield output
            output.flush()
            os.fsync(descriptor)
        require_absent()
        os.rename(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)

"""`debug-broker audit …`"""

import json
import os
import sys
from dataclasses import asdict
from enum import StrEnum
from http.client import HTTPException
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from broker.cli.client import Client, Refused
from broker.cli.local import installation
from broker.errors import InvalidRequest, Unavailable

app = typer.Typer(help="Search, export, check and prune the audit log.", no_args_is_help=True)

_PIECE_BYTES = 64 * 1024
_LONGEST_SHOWN = 200
_WHEN = "a duration ago such as 12h or 7d, or a date or time (UTC by default)"


class FormatName(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


User = Annotated[str | None, typer.Option(help="Only this user's.")]
Session = Annotated[str | None, typer.Option(help="Only this session's.")]
Action = Annotated[str | None, typer.Option(help="Only this action, such as evaluate.")]
Outcome = Annotated[str | None, typer.Option(help="Only this outcome, such as refused.")]
Text = Annotated[str | None, typer.Option(help="Only those with this in the expression or the detail.")]
Since = Annotated[str | None, typer.Option(help=f"From this time on: {_WHEN}.")]
Until = Annotated[str | None, typer.Option(help=f"Before this time: {_WHEN}.")]
After = Annotated[int | None, typer.Option(help="Only those with a higher number.")]
Before = Annotated[int | None, typer.Option(help="Only those with a lower number.")]
Remote = Annotated[
    bool, typer.Option("--remote", help="Ask the broker at BROKER_URL, in place of the data folder.")
]


@app.command()
def search(
    context: typer.Context,
    user: User = None,
    session: Session = None,
    action: Action = None,
    outcome: Outcome = None,
    text: Text = None,
    since: Since = None,
    until: Until = None,
    after: After = None,
    before: Before = None,
    order: Annotated[str, typer.Option(help="desc for the newest first, or asc.")] = "desc",
    limit: Annotated[int, typer.Option(help="The most to show, up to 1000.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, with nothing cut.")] = False,
    remote: Remote = False,
) -> None:
    """Show a page of the records that match."""
    if remote:
        page = Client.configured().json("GET", f"audit?{_encoded(_query_fields(context))}")
    else:
        from broker.audit import search as searching

        query = searching.parse_query(searching.Search, _query_fields(context))
        page = vars(searching.search(installation(create=False).database, query))
    for record in page["records"]:
        print(json.dumps(record, default=repr) if as_json else _line(record))
    sys.stdout.flush()
    if page["next"]:
        print(f"For more, use --{'after' if order == 'asc' else 'before'} {page['next']}.", file=sys.stderr)
    elif not page["records"]:
        print("No record matches. Only --text matches a part; the others are exact.", file=sys.stderr)


@app.command()
def export(
    context: typer.Context,
    format: Annotated[
        FormatName, typer.Option(help="csv is safe to open in a spreadsheet.")
    ] = FormatName.JSONL,
    user: User = None,
    session: Session = None,
    action: Action = None,
    outcome: Outcome = None,
    text: Text = None,
    since: Since = None,
    until: Until = None,
    after: After = None,
    before: Before = None,
    remote: Remote = False,
) -> None:
    """Print every record that matches, oldest first."""
    if remote:
        _download(f"/api/v1/audit/export?{_encoded(_query_fields(context))}")
    else:
        from broker.audit.formats import FORMATS
        from broker.audit.search import Export, batches, parse_query

        query, database = parse_query(Export, _query_fields(context)), installation(create=False).database
        _write(FORMATS[format].opening)
        for batch in batches(database, query):
            _write(FORMATS[format].encode(batch))


@app.command()
def head(remote: Remote = False) -> None:
    """Print where the log ends. Keep it elsewhere, for `verify --head`."""
    if remote:
        print(_head(Client.configured().json("GET", "audit/head")))
    else:
        print(installation(create=False).chain.head())


@app.command()
def verify(
    head: Annotated[
        list[str] | None, typer.Option(help="A head saved earlier, which the log must hold. Repeatable.")
    ] = None,
    remote: Remote = False,
) -> None:
    """Check the hash chain. Exits 1, naming the first bad record, if it is broken."""
    from broker.audit.chain import Head

    saved = [Head.parse(part) for part in head or ()]
    if remote:
        verdict = Client.configured().json("GET", f"audit/verify?{_encoded({'head': head or []})}")
    else:
        verdict = asdict(installation(create=False).chain.verify(saved))
    if verdict["problem"]:
        print(f"BROKEN: {verdict['problem']}. The {verdict['records']} records before it are intact.")
        raise typer.Exit(1)
    pruned = f" after {verdict['pruned']} that were pruned" if verdict["pruned"] else ""
    print(f"OK: {verdict['records']} records{pruned}, head {_head(verdict['head'])}")


@app.command()
def prune(
    until: Annotated[str, typer.Option(help=f"Remove the records from before this time: {_WHEN}.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Otherwise, only say what would go.")] = False,
) -> None:
    """Remove the oldest records, so that the rest still verify."""
    from broker.audit.search import parse_past
    from broker.service.audit_upkeep import retention_of
    from broker.settings import load_settings
    from broker.store.schema import timestamp

    if (moment := parse_past(until)) > timestamp():
        raise InvalidRequest(f"{moment} is in the future. Give a past time, or an age such as 90d.")
    retention = retention_of(installation(create=False), load_settings())
    if yes:
        print(f"Pruned {sum(retention.prune(moment))} records from before {moment}.")
        return
    start, reached = retention.due(moment)
    if reached == start:
        print(f"No record would go: the oldest is not from before {moment}, or is yet to be streamed.")
    else:
        print(f"Records {start.seq + 1} to {reached.seq} would go, for good. Add --yes to remove them.")
        print(f"To keep a copy: debug-broker audit export --before {reached.seq + 1} > audit.jsonl")


def _head(head: dict[str, Any]) -> str:
    return f"{head['seq']}:{head['hash']}"


def _query_fields(context: typer.Context) -> dict[str, Any]:
    """The command's options that are a query's fields."""
    given = {name: value for name, value in context.params.items() if name not in ("remote", "as_json")}
    # An unset shell variable must not widen a search.
    if blank := next((name for name, value in given.items() if value == ""), None):
        raise InvalidRequest(f"--{blank} is empty. Give it a value, or leave it out.")
    return {name: value for name, value in given.items() if value is not None}


def _encoded(fields: dict[str, Any]) -> str:
    return urlencode(fields, doseq=True, errors="backslashreplace")


def _download(path: str) -> None:
    with Client.configured().open("GET", path, None, {}) as response:
        if response.status >= 300:
            raise Refused(response.status, response.read())
        try:
            while piece := response.read(_PIECE_BYTES):
                _write(piece)
        except (OSError, HTTPException):
            raise Unavailable("The export broke off, so what was printed is not all. Run it again.") from None


def _write(piece: bytes) -> None:
    try:
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Otherwise Python would try to flush the buffer again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit from None
        raise Unavailable(f"The export cannot be written ({error.strerror}), and is not whole.") from None


def _line(record: dict[str, Any]) -> str:
    detail = json.dumps(record["detail"], ensure_ascii=False, default=repr) if record["detail"] else ""
    summary = "  ".join(str(part) for part in (record["expression"], detail) if part)
    summary = summary if len(summary) <= _LONGEST_SHOWN else summary[:_LONGEST_SHOWN] + "…"
    widths = {"time": 24, "user": 12, "session": 8, "action": 16, "outcome": 7}
    cells = [f"{record[name] or '-'!s:{width}}" for name, width in widths.items()]
    line = "  ".join([f"{record['seq']:>7}", *cells, summary]).rstrip()
    # A caller's text must not pass for another record, or drive the terminal.
    return "".join(part if part.isprintable() else ascii(part)[1:-1] for part in line)

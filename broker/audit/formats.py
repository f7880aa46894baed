"""Records as JSON Lines, and as CSV whose cells a spreadsheet will not reinterpret."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from broker.audit.chain import Record
from broker.store.schema import audit

_COLUMNS = [column.name for column in audit.columns]
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NOT_TAKEN_AS_TEXT = re.compile(
    rf"""
    [\t\r\n']                                            # a leading quote would pass for our escape
    | [\s\x00-\x1f\u200b\ufeff]*+ (?:
        [-=+@\#\uff0d\uff1d\uff0b\uff20]                 # a formula, also in full width, or an error value
        | (?:true|false) \s*\Z
        | (?=\D*+\d) (?:[-+\d\s.,:/%$€£¥()]|e(?=[-+\d])|[ap]m|{_MONTH})++ \Z   # a number, a date or a time
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Format:
    media_type: str
    opening: bytes
    encode: Callable[[Iterable[Record]], bytes]


def _json_lines(records: Iterable[Record]) -> bytes:
    return "".join(json.dumps(record, default=repr) + "\n" for record in records).encode()


def _csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def _csv(records: Iterable[Record]) -> bytes:
    return _csv_lines([record["seq"], *(_cell(record[name]) for name in _COLUMNS[1:])] for record in records)


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    return f"'{text}" if _NOT_TAKEN_AS_TEXT.match(text) else text


FORMATS = {
    "jsonl": Format("application/x-ndjson", b"", _json_lines),
    # Without the byte order mark, Excel reads UTF-8 as the system's code page.
    "csv": Format("text/csv; charset=utf-8", "\ufeff".encode() + _csv_lines([_COLUMNS]), _csv),
}

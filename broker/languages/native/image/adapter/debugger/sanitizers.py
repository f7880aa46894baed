"""Reads a sanitizer's report as it is printed, wherever the program's stderr goes."""

import re

import gdb

# The runtimes call this with each piece that they print.
PRINT_HOOK = "__sanitizer_on_print"

_LONGEST_REPORT = 100_000
# AddressSanitizer goes on after its summary, with a dump of its shadow memory.
_LAST_LINE = re.compile(r"SUMMARY: (?!UndefinedBehavior)\w+Sanitizer|runtime error: ")
_TELLING_LINE = re.compile(
    r"(?:(?:ERROR|WARNING): (?P<error>\w+Sanitizer: .*?)(?: at pc 0x.*| \(pc 0x.*| \(pid=\d+\))?"
    r"|runtime error: (?P<undefined>.*)"
    r"|^ *(?P<detail>(?i:(?:previous )?(?:atomic )?(?:read|write)) of size .*?|0x\w+ is located .*?):?)$",
    re.MULTILINE,
)

_printed = ""
last_report = ""


def watch_leak_checks() -> list[gdb.Breakpoint]:
    """Breakpoints ahead of them, which cannot run under a debugger: they trace the program's threads."""
    checks = [
        gdb.Breakpoint(function=name, internal=True)
        for name in ("__lsan::DoLeakCheck", "__lsan_do_recoverable_leak_check")
    ]
    is_stripped = checks[0].pending and not checks[1].pending
    return (
        [*checks, gdb.Breakpoint(function="exit", qualified=True, internal=True)] if is_stripped else checks
    )


def add_to_report(piece: str) -> bool:
    """Whether the report has now said what went wrong."""
    global _printed
    _printed = (_printed + piece)[-_LONGEST_REPORT:]
    return _LAST_LINE.search(piece) is not None


def take_report() -> str:
    """The error and the access that caused it, without the stacks."""
    global _printed, last_report
    printed, _printed = _printed, ""
    lines = [
        found["error"] or found["detail"] or f"UndefinedBehaviorSanitizer: {found['undefined']}"
        for found in _TELLING_LINE.finditer(printed)
    ]
    last_report = "\n".join(lines) or printed.strip().rpartition("\n")[2]
    return last_report

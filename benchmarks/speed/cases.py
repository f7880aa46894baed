"""What is debugged, and what every product must read there."""

from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
LINE = 5
# At the first stop `cost` is 21.
VALUE = "21"
EXPRESSION, RESULT = "cost * 2 + 1000", "1042"


@dataclass(frozen=True)
class Case:
    language: str
    # The file with the breakpoint, which is also the program unless there is a test.
    file: str
    test: str | None = None


PYTHON = Case("python", "orders.py")
JAVASCRIPT = Case("javascript", "orders.js")
TYPESCRIPT = Case("javascript", "orders.ts")
PYTEST = Case("python", "orders.py", "check_orders.py::test_total")


def edit(workspace: Path, case: Case) -> None:
    with (workspace / case.file).open("a") as source:
        source.write("\n")

"""A Unity program runs all its tests. So the debugger returns at once from each one that is not wanted."""

import re

import gdb

from debugger import frames
from debugger.shapes import terminated_text

# Which argument is the test's name: in RUN_TEST, in a generated runner, and with the fixture add-on.
_RUNNERS = {"UnityDefaultTestRun": 1, "run_test": 1, "UnityTestRunner": 3}


class OtherTest(gdb.Breakpoint):  # type: ignore[misc]
    wanted, argument = "", 0

    def stop(self) -> bool:
        name = terminated_text(frames.argument(self.argument)).read(1000)
        return self.wanted != re.sub(r"^TEST\(\w+, |\(.*|\)$", "", name)


def run_only(test: str) -> None:
    for function, argument in _RUNNERS.items():
        point = OtherTest(function=function, qualified=True, internal=True)
        point.wanted, point.argument = test, argument

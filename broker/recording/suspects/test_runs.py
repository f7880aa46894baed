"""The tests in a recording."""

import re

import numpy as np

from broker.recording.jobs import Contents, TestId, TestRun
from broker.recording.model import Call, Recording
from broker.recording.sites import MODULE
from broker.recording.store.table import Array
from broker.recording.views.failures import failures
from broker.syntax.test_files import is_test_code

MOST_TESTS = 5000
_SKIPS = ("Skipped", "XFailed", "SkipTest", "AssumptionViolated", "TestAborted", "Pending")
_NAMED_AS_A_TEST = re.compile(r"(^|\.)(test|Test(?!Main$))[^.]*$|^(Test|Example|Fuzz)(?!Main$)|^\w+(\.\w+)* ")
_SET_UP = re.compile(r"(?i)(^|[._])(set_?up|tear_?down|before|after|init|TestMain$|<c?l?init>)")


def root_of(recording: Recording) -> Array:
    """Each call's outermost caller."""
    parents = recording.calls("parent")
    above = np.where(parents < 0, np.arange(len(parents)), parents)
    while not np.array_equal(further := above[above], above):
        above = further
    return above


def real_failures(recording: Recording) -> list[Call]:
    """Less skipped tests, and calls that the program's exit cut short."""
    return [
        call
        for call in failures(recording)
        if call.index in recording.failed
        or (call.outcome == "raised" and not (call.result or "").startswith(_SKIPS))
    ]


def failed_roots(recording: Recording) -> set[int]:
    return {call.lineage()[0].index for call in real_failures(recording)}


def id_of(root: Call) -> TestId:
    return TestId(root.function.file, root.function.line, root.function.name)


def is_test(root: Call) -> bool:
    """Where annotations mark the tests, any method that is not plainly set-up may be one."""
    function = root.function
    if _NAMED_AS_A_TEST.search(function.name) and not function.name.startswith(("before", "after")):
        return True
    is_constructor = any(argument.site.is_new for argument in root.arguments[:1])
    is_annotated = function.file.endswith((".java", ".kt", ".cs", ".rs", ".php", ".c", ".cc", ".cpp"))
    return is_annotated and not (is_constructor or function.name == MODULE or _SET_UP.search(function.name))


def is_set_up(root: Call, test_name: str | None) -> bool:
    """A fixture, a hook or a test class's constructor. A thread's or a callback's call is none of them."""
    name, file = root.function.name, root.function.file
    if not is_test_code(file) or root.thread or name == MODULE:
        return False
    if file.endswith((".java", ".kt")) and test_name and not name.endswith(">"):
        return re.split(r"[.#:(]", test_name)[-1] not in name
    return not is_test(root) and (file.endswith((".py", ".java", ".kt")) or bool(_SET_UP.search(name)))


def contents(recording: Recording) -> Contents:
    failed = failed_roots(recording)
    roots = map(recording.call, recording.roots[:MOST_TESTS])
    tests = [
        TestRun(id_of(root), root.index in failed) for root in roots if root.index in failed or is_test(root)
    ]
    names = {one.name for one in recording.functions if one.calls and not is_test_code(one.file)}
    begun = (
        root.first
        for root in map(recording.call, recording.roots[::-1][:MOST_TESTS])
        if is_test(root) and root.has_start
    )
    is_progressing = len(tests) > 1 and next(begun, 0) > recording.size * 3 // 4
    return Contents(recording.lines, tuple(tests), tuple(names), is_progressing)

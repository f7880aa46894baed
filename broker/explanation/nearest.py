"""Finds the files of tests that most likely run the same code as a failing test."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from broker.errors import BrokerError
from broker.languages.detection import count_tests
from broker.provisioning.launch import Plan, make_plan
from broker.settings import Settings
from broker.syntax.test_files import may_hold_tests

_MOST_READ = 1000
_MOST_OTHERS = 3
_ROW = re.compile(r"[\[/]")
_WORD = re.compile(r"\w+")


def contrasting_files(plan: Plan, functions: Collection[str], settings: Settings) -> list[str]:
    """Best first. `functions` are those that the failing test ran. This blocks."""
    entry = plan.project.entry
    if entry.kind != "test" or entry.path not in plan.snapshot.files:
        return []
    # A name such as `test_parse[empty]` or `TestParse/empty` is one row of a table.
    has_siblings = entry.name and (count_tests(plan.project.text(entry.path)) > 1 or _ROW.search(entry.name))
    others = (
        path for path in _nearest(plan, functions)[:_MOST_OTHERS] if needs_no_install(plan, path, settings)
    )
    return [*([entry.path] if has_siblings else []), *others]


def needs_no_install(plan: Plan, path: str, settings: Settings) -> bool:
    try:
        other = make_plan(replace(plan.launch, words=(path,)), plan.snapshot, settings)
    except BrokerError:
        return False
    steps = [one.install and (one.install.steps, one.install.inputs) for one in (plan, other)]
    return other.project.folder == plan.project.folder and other.tools == plan.tools and steps[0] == steps[1]


def _nearest(plan: Plan, functions: Collection[str]) -> list[str]:
    own, folder = plan.project.entry.path or "", plan.project.folder
    candidates = [
        path
        for path in plan.snapshot.files
        if path != own
        and path.endswith(plan.language.source_extensions)
        and may_hold_tests(path)
        and (folder == "." or path.startswith(f"{folder}/"))
    ]
    candidates.sort(key=lambda path: -len(posixpath.commonprefix([path, own])))
    wanted = {word for name in functions for word in _WORD.findall(name)}
    texts = ((path, plan.project.text(path)) for path in candidates[:_MOST_READ])
    shared = {path: wanted.intersection(_WORD.findall(text)) for path, text in texts if count_tests(text)}
    uses = Counter(word for words in shared.values() for word in words)

    def likeness(path: str) -> float:
        """A name counts for more if few files have it."""
        return sum(math.log(1 + len(shared) / uses[word]) for word in shared[path])

    return sorted(filter(likeness, shared), key=likeness, reverse=True)

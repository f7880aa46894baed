"""Resolves the words of `record` to files, folders and names in one workspace."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from broker import languages
from broker.errors import BrokerError, InvalidRequest
from broker.provisioning.launch import Plan
from broker.recording.picks import pick_in
from broker.sources import Sources
from broker.workspaces.paths import Paths

EVERYTHING = "*"

_NAME = re.compile(r"[\w$@(*][\w$.:#/\\@()*-]*[?!=]?")


@dataclass(frozen=True)
class Scope:
    words: tuple[str, ...]
    takes_workspace: bool
    # Maps each word that is a file or a folder to its name in `Sources`.
    paths: dict[str, str]
    # The rest are functions or packages. Only the run can tell which.
    names: tuple[str, ...]
    # The words that pick a function's calls by their arguments. `words` has only the function.
    picks: tuple[str, ...]


async def resolve(words: Sequence[str], plan: Plan, sources: Sources) -> Scope:
    paths, names = {}, []
    picks = {
        word: pick.function for word in words if not _in_workspace(word, plan) and (pick := pick_in(word))
    }
    words = [picks.get(word, word) for word in words]
    for word in (word for word in words if word != EVERYTHING):
        if word.endswith(plan.language.extensions) or (languages.is_source_file(word) and "/" in word):
            paths[word] = (await sources.locate(word)).path
            continue
        if found := _in_workspace(word, plan):
            paths[word] = found
        # A word may name both a folder and a function.
        if _NAME.fullmatch(word) and "*" not in word.replace("(*", ""):
            names.append(word)
        elif not found:
            raise InvalidRequest(
                f"`record` takes files, folders, functions, packages or * alone, and {word[:200]!r} is none."
            )
    return Scope(tuple(words), EVERYTHING in words, paths, tuple(names), tuple(picks))


def _in_workspace(word: str, plan: Plan) -> str | None:
    paths = Paths(plan.snapshot)
    with suppress(BrokerError):
        return paths.exact(word) or paths.folder(word)
    return None

"""What has changed in the workspace since a commit."""

import asyncio
from dataclasses import dataclass
from difflib import SequenceMatcher

from broker.environments.jobs import Requester
from broker.errors import InvalidRequest
from broker.languages.base import Language
from broker.sources import Source
from broker.syntax.test_files import is_test_code
from broker.workspaces.earlier import files_at
from broker.workspaces.edited import Edits, difference
from broker.workspaces.repositories import Repository
from broker.workspaces.snapshot import Snapshot, Workspace
from broker.workspaces.text import decode

MOST_BYTES = 64 * 1024 * 1024
_MOST_FILES = 200
_MANY_LINES = 500


@dataclass(frozen=True)
class Earlier:
    """The workspace at a commit."""

    ref: str
    edits: Edits

    @property
    def without_tests(self) -> Edits:
        """Today's tests are run on the earlier code, since the failing one may be newer."""
        return {path: content for path, content in self.edits.items() if not is_test_code(path)}


async def earlier_version(workspace: Workspace, files: Snapshot, ref: str, requester: Requester) -> Earlier:
    if isinstance(workspace, Repository):
        repository = workspace.source.at(workspace.url, ref)
        requester.caller.require_workspace(repository.name)
        then = await repository.snapshot(requester, ())
        return Earlier(ref, await asyncio.to_thread(difference, files, then))
    if files.folder is None:
        raise InvalidRequest(
            f"`good` names no test of the workspace, and an upload has no commit {ref[:200]!r}. "
            "Use `debug-broker explain` or `connect`, which send what changed, or give a git URL."
        )
    return Earlier(ref, await asyncio.to_thread(files_at, files.folder, ref, files.files, MOST_BYTES))


def changed_lines(files: Snapshot, earlier: Earlier, language: Language) -> dict[str, dict[int, str]]:
    """The text of each, by file and number. Tests, comments and blank lines are left out. This blocks."""
    sources = (
        path for path in earlier.edits if path.endswith(language.source_extensions) and path in files.files
    )
    changed = {}
    for path in [path for path in sources if not is_test_code(path)][:_MOST_FILES]:
        texts = files.read(path) or "", decode(earlier.edits[path] or b"")
        now, then = (_code_lines(path, text, language.comments) for text in texts)
        numbers = list(now)
        matcher = SequenceMatcher(None, [*then.values()], [*now.values()], autojunk=len(now) > _MANY_LINES)
        spans = [(start, end) for kind, _, _, start, end in matcher.get_opcodes() if kind != "equal"]
        # Where lines were only deleted, those on each side count.
        near = (numbers[start:end] or numbers[max(start - 1, 0) : start + 1] for start, end in spans)
        if lines := {number: now[number] for span in near for number in span}:
            changed[path] = lines
    return changed


def _code_lines(path: str, text: str, comments: tuple[str, ...]) -> dict[int, str]:
    lines = enumerate(map(str.strip, Source.of(path, text).lines), 1)
    return {number: line for number, line in lines if line and not line.startswith(comments)}

"""The console's tools. Beyond watching, it may only have one of a workspace's own tests explained."""

import asyncio
from dataclasses import dataclass

from broker.environments.jobs import Requester
from broker.errors import Forbidden, NotFound
from broker.languages import is_source_file
from broker.recording.jobs import NameTests
from broker.replies import Reply
from broker.session.session import CONSOLE
from broker.syntax.test_files import may_hold_tests
from broker.tools import explaining, requests, starting
from broker.tools.call import Call
from broker.tools.registry import TOOLS, WATCHING, Tool, by_name, for_onlookers
from broker.tools.requests import Index, Request, Text
from broker.workspaces.snapshot import Snapshot

_FILES_A_PAGE = 20
_LONGEST_PARSED = 512 * 1024
_MOST_TESTS_A_FILE = 500


class LookAtTests(Request):
    workspace: Text
    # A part of the files' paths.
    text: Text = ""
    start: Index = 0


class ExplainTest(Request):
    workspace: Text = ""
    test: Text = ""


@dataclass(frozen=True)
class Workspaces:
    workspaces: tuple[str, ...]


@dataclass(frozen=True)
class TestFile:
    file: str
    tests: tuple[str, ...]


@dataclass(frozen=True)
class TestFiles:
    files: tuple[TestFile, ...]
    start: int
    total: int


async def look_at_workspaces(call: Call, _: Request) -> Workspaces:
    return Workspaces(tuple(sorted(await asyncio.to_thread(call.broker.catalog.all, call.caller))))


async def look_at_tests(call: Call, request: LookAtTests) -> TestFiles:
    """They are found by parsing, so nothing runs."""
    snapshot = await _snapshot(call, request.workspace)
    call.trail(None).note(call.caller, "list_tests", "ok", workspace=snapshot.name)
    files = [
        file
        for file in await asyncio.to_thread(_test_files, snapshot)
        if request.text.lower() in file.lower()
    ]
    page = await _with_tests(call, snapshot, files[request.start : request.start + _FILES_A_PAGE])
    return TestFiles(page, request.start, len(files))


async def explain_test(call: Call, request: ExplainTest) -> Reply:
    """Takes only what `look_at_tests` lists, so that a sign-in cannot choose the code that runs."""
    snapshot = await _snapshot(call, request.workspace)
    file, has_name, name = request.test.partition("::")
    is_listed = file in await asyncio.to_thread(_test_files, snapshot)
    if not is_listed or (has_name and name not in (await _with_tests(call, snapshot, [file]))[0].tests):
        raise NotFound(f"{snapshot.name} has no test {request.test[:300]}. Choose one from the list again.")
    for earlier in call.broker.sessions.of(call.caller):
        if earlier.client == CONSOLE and earlier.run.number == 1 and earlier.run.is_over:
            await call.broker.sessions.end(earlier, call.caller.name, "another test was explained")
    asked = requests.Explain(workspace=request.workspace, test=request.test)
    (await explaining.begin(call, asked)).ends_when_explained = True
    return Reply(**call.heading)


async def stop_explaining(call: Call, request: requests.SessionRequest) -> Reply:
    if call.session.client != CONSOLE:
        raise Forbidden("The console ends only the sessions that it started.")
    stopped = await starting.stop(call, request)
    return Reply(session=stopped.session, state=stopped.state)


async def _snapshot(call: Call, name: str) -> Snapshot:
    """Unlike an agent's `workspace`, the name is never a path or a git URL."""
    workspace = (await asyncio.to_thread(call.broker.catalog.all, call.caller)).get(name)
    if workspace is None:
        raise NotFound(f"You have no workspace named {name[:100]!r}. Choose one from the list again.")
    return await workspace.snapshot(Requester(call.caller, call.trail(None), lambda _: None), ())


def _test_files(snapshot: Snapshot) -> list[str]:
    found = (file for file in snapshot.files if may_hold_tests(file) and is_source_file(file))
    return sorted(file for file in found if not file.endswith(("/__init__.py", "/conftest.py")))


async def _with_tests(call: Call, snapshot: Snapshot, files: list[str]) -> tuple[TestFile, ...]:
    def read() -> dict[str, str]:
        return {file: (snapshot.read(file) or "")[:_LONGEST_PARSED] for file in files}

    names = await call.broker.facilities.recordings.workers.run(NameTests(await asyncio.to_thread(read)))
    return tuple(TestFile(file, tuple(names[file][:_MOST_TESTS_A_FILE])) for file in files)


# Tools that match an agent's have the same name, so that limits, refusals and metrics treat them alike.
CONSOLE_TOOLS = by_name(
    *WATCHING.values(),
    *for_onlookers(look_at_workspaces),
    TOOLS["list_sessions"],
    # Only those who may run a workspace may see what is in it.
    Tool("look_at_tests", look_at_tests, "", is_onlooking=True),
    Tool("explain_failure", explain_test, ""),
    Tool("stop_debugging", stop_explaining, ""),
)

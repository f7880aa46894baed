"""Starting, restarting and stopping sessions."""

import asyncio
import re
from dataclasses import replace

from broker import languages
from broker.debugging.launch import Launch
from broker.debugging.views import LanguageStatus, Report, SessionList, WorkspaceList
from broker.errors import InvalidRequest, NotFound
from broker.languages.base import EntryPoint
from broker.service import requests
from broker.service.call import Call
from broker.service.sessions import summary
from broker.settings import Settings
from broker.workspaces.catalog import Workspace
from broker.workspaces.manifest import Limits, Manifest, scan
from broker.workspaces.paths import Paths

_LARGEST_COMMAND_BYTES = 100_000


async def list_workspaces(call: Call, _: requests.Request) -> WorkspaceList:
    facilities = call.broker.facilities
    statuses = [
        LanguageStatus(name, await facilities.images.is_ready(language.toolchain))
        for name, language in languages.LANGUAGES.items()
    ]
    names = tuple(sorted(await asyncio.to_thread(call.broker.catalog.all)))
    return WorkspaceList(names, tuple(statuses), facilities.fleet.backend.description)


async def list_sessions(call: Call, _: requests.Request) -> SessionList:
    return SessionList(tuple(map(summary, call.broker.sessions.of(call.caller))))


async def start(call: Call, request: requests.Start) -> Report:
    launch, files, notes = await asyncio.to_thread(_prepare, call, request)
    session = await call.broker.sessions.create(call.caller, launch)
    call.enter(session)
    session.start(files, [each.spec() for each in request.breakpoints])
    for note in notes:
        session.run.note(note)
    report = await call.wait_and_report(request.wait_seconds)
    if session.rejection:
        await call.broker.sessions.end(session, call.caller.name, "its breakpoints were refused")
        raise session.rejection
    return report


async def restart(call: Call, request: requests.Restart) -> Report:
    launch = call.session.run.launch
    if request.args is not None:
        launch = replace(launch, args=_checked(request.args))
    files = await asyncio.to_thread(_scan, call.broker.settings, launch.workspace, launch.entry.path)
    call.session.restart(launch, files)
    return await call.wait_and_report(request.wait_seconds)


async def stop(call: Call, _: requests.SessionRequest) -> Report:
    session = call.session
    await call.broker.sessions.end(session, call.caller.name, "it was stopped")
    return Report(session=session.id, state="exited", detail="and the session is closed")


def _prepare(call: Call, request: requests.Start) -> tuple[Launch, Manifest, list[str]]:
    if sum(bool(each) for each in (request.program, request.module, request.test)) != 1:
        raise InvalidRequest("Give exactly one of `program`, `module` and `test`.")
    given, _, test_name = (request.test or "").partition("::")
    given = request.program or given
    catalog = call.broker.catalog
    workspace = (not request.workspace and catalog.holding(given)) or catalog.find(request.workspace or None)
    files = _scan(call.broker.settings, workspace, Paths({}, workspace.root).relative(given))
    paths = Paths(files, workspace.root)
    cwd = paths.folder(request.cwd) if request.cwd else "."
    notes = []
    if request.module:
        entry = EntryPoint("module", None, request.module)
    else:
        path, guessed = _find_entry(paths, given, cwd, may_be_folder=not request.program)
        entry = EntryPoint("program" if request.program else "test", path, test_name or None)
        notes = [f"took {given} to mean {path}"] * guessed
    launch = Launch(
        workspace=workspace,
        language=languages.named(request.language) if request.language else languages.detect(entry),
        entry=entry,
        args=_checked(request.args),
        cwd=cwd,
        env=_environment(_checked(request.env)),
        stdin=request.stdin,
        watch=tuple(request.watch),
        exceptions=request.exceptions,
        stop_on_entry=request.stop_on_entry,
    )
    return launch, files, notes


def _find_entry(paths: Paths, given: str, cwd: str, *, may_be_folder: bool) -> tuple[str, bool]:
    if found := paths.exact(given) or paths.exact(f"{cwd}/{given}"):
        return found, False
    try:
        match = paths.file(given)
    except NotFound:
        if may_be_folder and not languages.is_source_file(given):
            return paths.folder(given), False
        raise
    return match.path, match.guessed


def _scan(settings: Settings, workspace: Workspace, entry: str | None) -> Manifest:
    # A scratch script is often ignored by git, and is still what the caller wants to run.
    include = [entry] if entry and languages.is_source_file(entry) else []
    return scan(workspace.root, Limits(settings.max_workspace_files, settings.max_workspace_bytes), include)


def _checked(words: list[str]) -> tuple[str, ...]:
    if any("\0" in word for word in words):
        raise InvalidRequest("An argument or environment variable cannot hold a NUL character.")
    if sum(len(word.encode(errors="replace")) + 1 for word in words) > _LARGEST_COMMAND_BYTES:
        raise InvalidRequest(
            f"`args` and `env` take {_LARGEST_COMMAND_BYTES} bytes each. Use `stdin` or a file."
        )
    return tuple(words)


def _environment(assignments: tuple[str, ...]) -> dict[str, str]:
    for number, each in enumerate(assignments):
        if not re.match(r"[^=\s]+=", each):
            raise InvalidRequest(f"`env[{number}]` is not of the form NAME=value.")
    return dict(each.split("=", 1) for each in assignments)

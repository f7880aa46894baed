"""An attachment's language and plan. Nothing of the project's is installed, built or run."""

from collections.abc import Sequence
from dataclasses import replace

from broker import languages
from broker.breakpoints.spec import BreakpointSpec
from broker.errors import InvalidRequest
from broker.languages.base import AttachMethod, EntryPoint, Language, Project
from broker.languages.detection import detect
from broker.provisioning.attachment import Attachment
from broker.provisioning.launch import Launch, Plan
from broker.workspaces.paths import Paths
from broker.workspaces.snapshot import Snapshot


def make_plan(
    launch: Launch, wanted: Attachment, snapshot: Snapshot, breakpoints: Sequence[BreakpointSpec]
) -> Plan:
    """Does blocking I/O."""
    paths = Paths(snapshot)
    program = paths.file(wanted.program).path if wanted.program in wanted.files and wanted.program else None
    language = launch.language or _language(program, snapshot, breakpoints)
    project = Project(EntryPoint("program", program), ".", snapshot.files, snapshot.read)
    bare = replace(language, build=lambda _: None)
    return Plan(launch, snapshot, bare, project, ".")


def _language(program: str | None, snapshot: Snapshot, breakpoints: Sequence[BreakpointSpec]) -> Language:
    """Guesses from the files, since probing the debug server in the wrong protocol can end it."""
    if program:
        return detect(EntryPoint("program", program), snapshot, ".")
    for file in (spec.file or "" for spec in breakpoints):
        for language in languages.LANGUAGES.values():
            if file.endswith(language.extensions):
                return language
    return detect(EntryPoint("program", "."), snapshot, ".")


def attach_method(wanted: Attachment, language: Language) -> AttachMethod:
    if method := language.attach.get(wanted.kind):
        return method
    able = ", ".join(name for name, other in languages.LANGUAGES.items() if wanted.kind in other.attach)
    advice = (
        f"`{wanted.kind}` is for {able}, and this seems to be {language.name}. If it is not, pass `language`."
    )
    if "address" in language.attach and wanted.kind != "core_file":
        advice += " If it is, start it with its debug server, and give that `address`."
    raise InvalidRequest(advice)

"""What each use case takes. The descriptions are what an agent reads, so they are terse."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from broker.breakpoints.spec import BreakpointSpec
from broker.workspaces.words import split_words


def as_list(value: object) -> object:
    """Some clients send a list as its JSON text, and models send one item without the list."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value if isinstance(value, list | tuple) else [value]


def _as_expressions(value: object) -> object:
    """Here `[1, 2]` is more likely one expression than a list of two."""
    items = as_list(value)
    are_texts = isinstance(items, list) and items and all(isinstance(item, str) for item in items)
    return [value] if isinstance(value, str) and not are_texts else items


def _as_words(value: object) -> object:
    """A command is often given as the line that one would type."""
    words = as_list(value)
    is_a_line = isinstance(words, list) and len(words) == 1 and isinstance(words[0], str)
    return split_words(words[0]) if isinstance(words, list) and is_a_line else words


def _as_arguments(value: object) -> object:
    """A string is a line as one would type it. A list of one is one argument."""
    words = as_list(value)
    return split_words(value) if isinstance(value, str) and words == [value] else words


def _as_headers(value: object) -> object:
    return [f"{name}: {text}" for name, text in value.items()] if isinstance(value, dict) else as_list(value)


def _singular(value: object) -> object:
    return value.removesuffix("s") if isinstance(value, str) else value


def _as_json_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict | list) else value


def _as_recorded(value: object) -> object:
    if isinstance(value, bool):
        return ["*"] if value else []
    return as_list(value)


def _as_printed(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict | list | bool) else value


def _as_assignments(value: object) -> object:
    if not isinstance(value, dict):
        return as_list(value)
    return [f"-{name}" if text is None else f"{name}={text}" for name, text in value.items()]


Text = Annotated[str, Field(max_length=4096)]
Texts = Annotated[list[str], BeforeValidator(as_list)]
Arguments = Annotated[list[str], BeforeValidator(_as_arguments)]
Index = Annotated[int, Field(ge=0, le=2**53)]
Count = Annotated[int, Field(ge=1, le=1_000_000_000)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict) or None not in given.values():
            return given
        known = {member.alias or name for name, member in cls.model_fields.items()}
        return {name: value for name, value in given.items() if value is not None or name not in known}

    def code(self) -> list[str]:
        """The caller-supplied code in this request: limited in size, and recorded if it is refused."""
        return []


class SessionRequest(Request):
    session: Text | None = None


class AtStop(Request):
    # A stop's id. If the program has left that stop, the request is refused.
    stop: Text | None = None


class Waiting(Request):
    wait_seconds: Seconds | None = None


class InFrame(SessionRequest):
    frame: Index = Field(default=0, description="0 is the top")
    thread: Count | None = None


class BreakpointRequest(Request):
    file: Text | None = None
    line: int | None = None
    text: Text | None = Field(default=None, description="Code on the line, instead of line; follows edits")
    function: Text | None = Field(default=None, description="Instead of file and line")
    condition: str | None = None
    hit_count: Index | None = Field(default=None, description="Stop from this hit on")
    log: str | None = Field(default=None, description="Print this, with {expr} filled in, and do not stop")
    enabled: bool | None = None
    id: Annotated[str, Field(pattern=r"^[\w-]{1,32}$")] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_location(cls, given: Any) -> Any:
        if isinstance(given, str) and ":" in given:
            return dict(zip(("file", "line"), given.rsplit(":", 1), strict=True))
        return given

    def code(self) -> list[str]:
        return [code for code in (self.condition, self.log) if code]

    def spec(self) -> BreakpointSpec:
        return BreakpointSpec(**self.model_dump())


BreakpointRequests = Annotated[list[BreakpointRequest], BeforeValidator(as_list), Field(max_length=200)]


Recorded = Annotated[list[Text], BeforeValidator(_as_recorded), Field(max_length=50)]


class Target(Waiting):
    """What to run."""

    workspace: Text | None = Field(default=None, description="Name, path or git URL")
    ref: Text | None = Field(default=None, description="Branch, tag or commit of a git URL")
    program: Text | None = Field(default=None, description="File to run")
    module: Text | None = None
    test: Text | None = Field(default=None, description="file or file::name")
    command: Annotated[list[str], BeforeValidator(_as_words)] = Field(
        default=[], description='Such as ["uvicorn", "app:app"]'
    )
    configuration: Text | None = Field(default=None, description="Name in .vscode/launch.json")
    args: Arguments = []
    cwd: Text | None = None
    env: Annotated[list[str], BeforeValidator(_as_assignments)] = Field(default=[], description="NAME=value")
    stdin: str | None = Field(default=None, description="All of the input; omit to use send_input")
    language: Text | None = None
    image: Text | None = Field(default=None, description="Container image to run in")


class Start(Target):
    breakpoints: BreakpointRequests = []
    watch: Texts = Field(default=[], max_length=20, description="Expressions to show at each stop")
    exceptions: Literal["uncaught", "raised", "none"] = "uncaught"
    stop_on_entry: bool = False
    record: Recorded = Field(
        default=[],
        description="Run without stopping, and record these functions, files or packages; * is the workspace",
    )
    share: Annotated[list[Annotated[str, Field(min_length=1, max_length=64)]], BeforeValidator(as_list)] = (
        Field(default=[], max_length=50, description="Users who may join")
    )

    def code(self) -> list[str]:
        return [*self.watch, *(code for request in self.breakpoints for code in request.code())]


class Explain(Target):
    good: Text | None = Field(default=None, description="A passing test, or a git ref where this passes")
    repeat: Annotated[int, Field(ge=1, le=200)] = Field(default=1, description="If flaky: most runs to try")
    timeout_seconds: Annotated[float, Field(gt=0, le=600)] = Field(
        default=20, description="Then it is a hang"
    )
    # The files that differ at `good`, or else at HEAD; null for a newer one. Only `connect` sends it.
    earlier_files: SkipJsonSchema[dict[Text, Base64Bytes | None] | None] = None


class Attach(Request):
    workspace: Text | None = None
    address: Text | None = Field(default=None, description="host:port of its debug server")
    container: Text | None = None
    pod: Text | None = Field(default=None, description="namespace/pod[/container]")
    core_file: Text | None = None
    pid: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    program: Text | None = Field(default=None, description="Its executable")
    language: Text | None = None
    breakpoints: BreakpointRequests = []

    def code(self) -> list[str]:
        """Includes the attach target, so that a refusal's audit record names it."""
        target = self.model_dump(
            include={"address", "container", "pod", "core_file", "pid"}, exclude_none=True
        )
        named = [f"{kind} {name}" for kind, name in target.items()]
        return [*named, *(code for request in self.breakpoints for code in request.code())]


class Restart(Waiting, SessionRequest):
    program: Text | None = None
    test: Text | None = None
    args: Arguments | None = None
    record: Recorded | None = Field(default=None, description="[] turns it off")


class Status(Waiting, SessionRequest):
    pass


Action = Literal["continue", "step_over", "step_into", "step_out"]


class Resume(Waiting, SessionRequest):
    action: Action = "continue"
    count: Annotated[int, Field(ge=1, le=10_000)] = Field(default=1, description="Repeat this many times")
    until: Text | None = Field(default=None, description="file:line to run to")
    thread: Count | None = None


class Pause(SessionRequest):
    thread: Count | None = None


class Input(Waiting, SessionRequest):
    stdin: str | None = Field(default=None, description="Sent as is: end a line with \\n")
    close_stdin: bool = False
    path: Text | None = Field(default=None, description="Makes an HTTP request to the program")
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    method: Text | None = None
    headers: Annotated[list[str], BeforeValidator(_as_headers)] = Field(default=[], description="Name: value")
    body: Annotated[str, BeforeValidator(_as_json_text)] | None = None


class SetBreakpoints(SessionRequest):
    breakpoints: BreakpointRequests = Field(min_length=1)

    def code(self) -> list[str]:
        return [code for request in self.breakpoints for code in request.code()]


class RemoveBreakpoints(SessionRequest):
    ids: Texts = []
    all: bool = False


class Stack(SessionRequest):
    thread: Count | None = None
    all_threads: bool = False
    start: Index = 0


class GetVariables(InFrame):
    names: Annotated[list[Text], BeforeValidator(as_list)] = Field(
        default=[], max_length=50, description="Paths such as order.items[3]; omit for the whole scope"
    )
    names_only: bool = False
    scope: Annotated[Literal["local", "global", "all"], BeforeValidator(_singular)] | None = None
    depth: Annotated[int, Field(ge=0, le=10)] | None = Field(default=None, description="Levels of children")
    start: Index = Field(default=0, description="First child, or first variable")
    count: Count = 50


class Evaluate(InFrame):
    expressions: Annotated[list[str], BeforeValidator(_as_expressions)] = Field(min_length=1, max_length=50)
    timeout_seconds: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None

    def code(self) -> list[str]:
        return self.expressions


class SetVariable(InFrame):
    name: str = Field(min_length=1, description="Variable or path")
    value: str = Field(min_length=1, description="Expression")

    def code(self) -> list[str]:
        return [f"{self.name} = {self.value}"]


class ReadOutput(SessionRequest):
    cursor: Index | None = Field(default=None, description="Byte to read from; default: the tail")
    tail: Count | None = Field(default=None, description="Last N lines")
    grep: Text | None = Field(default=None, description="Regex")
    response: Count | None = Field(default=None, description="Read this HTTP response instead")


class OfRecording(Request):
    # A recording's id, or a session's for its latest.
    session: Text | None = None


class QueryRecording(OfRecording):
    view: Literal["calls", "call", "history", "origin", "diff"] | None = None
    function: Text | None = None
    call: Annotated[int, Field(ge=-(2**53), le=2**53)] | None = Field(
        default=None, description="Its Nth; -1 is the last"
    )
    variable: Text | None = Field(default=None, description="For history: name or path")
    value: Annotated[Text, BeforeValidator(_as_printed)] | None = Field(
        default=None, description="For origin"
    )
    other: Text | None = Field(default=None, description="For diff; default: the previous run")
    start: Index | None = None


class ReadSource(SessionRequest):
    file: Text | None = Field(default=None, description="Default: where it is paused")
    line: Count | None = Field(default=None, description="First line")
    text: Text | None = Field(default=None, description="Start at the next line with this")
    count: Count = 40

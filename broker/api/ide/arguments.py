"""The arguments of the DAP requests that are served. Editors add many more, which are ignored."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from broker.errors import InvalidRequest

A = TypeVar("A", bound="Arguments")
Number = Annotated[int, Field(ge=0, le=2**31 - 1)]
Text = Annotated[str, Field(max_length=4096)]


class Arguments(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


def parse(kind: type[A], command: str, given: object) -> A:
    # Lua has one kind of table, so an empty object may come as an empty list.
    if not isinstance(given := given or {}, dict):
        raise InvalidRequest(f"The arguments of {command} must be an object.")
    try:
        return kind.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))[:100]
        raise InvalidRequest(f"{command}, `{where}`: {problem['msg']}.") from None


class Initialize(Arguments):
    lines_start_at1: bool = True
    columns_start_at1: bool = True
    path_format: Literal["path"] = "path"
    supports_variable_paging: bool = False
    supports_invalidated_event: bool = False


class Attach(Arguments):
    session: Text | None = None
    workspace: Text | None = None
    # A recording's id, a session's for its latest, or `latest`.
    recording: Text | None = None


class Launch(Arguments):
    """These are passed on to `start_debugging`, which validates them."""

    workspace: Any = None
    ref: Any = None
    program: Any = None
    module: Any = None
    test: Any = None
    command: Any = None
    configuration: Any = None
    args: Any = None
    cwd: Any = None
    env: Any = None
    stdin: Any = None
    language: Any = None
    image: Any = None
    exceptions: Any = None
    stop_on_entry: Any = None
    share: Any = None
    no_debug: bool = Field(default=False, exclude=True)


class Disconnect(Arguments):
    terminate_debuggee: bool = True


class Source(Arguments):
    path: Text | None = None
    source_reference: Number | None = None


class Point(Arguments):
    condition: str | None = None
    hit_condition: Text | None = None
    log_message: str | None = None


class LinePoint(Point):
    line: Number


class FunctionPoint(Point):
    name: Text


class SetBreakpoints(Arguments):
    source: Source
    breakpoints: list[LinePoint] = Field(default=[], max_length=1000)


class SetFunctionBreakpoints(Arguments):
    breakpoints: list[FunctionPoint] = Field(max_length=1000)


class OfThread(Arguments):
    thread_id: Number


class StackTrace(OfThread):
    start_frame: Number = 0
    levels: Number = 0


class Scopes(Arguments):
    frame_id: Number


class Variables(Arguments):
    variables_reference: Number
    filter: Literal["indexed", "named"] | None = None
    start: Number = 0
    count: Number = 0


class SetVariable(Arguments):
    variables_reference: Number
    name: str
    value: str


class Evaluate(Arguments):
    expression: str
    frame_id: Number | None = None
    context: Text = "repl"


class ReadSource(Arguments):
    source: Source = Source()
    source_reference: Number = 0

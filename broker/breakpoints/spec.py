"""A breakpoint as the caller gives it, and the file and line that it means."""

from dataclasses import dataclass, replace

from broker.errors import InvalidRequest, NotFound
from broker.sources import Source, Sources


@dataclass(frozen=True)
class BreakpointSpec:
    """When a breakpoint is updated, a field that is None keeps its old value."""

    id: str | None = None
    file: str | None = None
    line: int | None = None
    text: str | None = None
    function: str | None = None
    condition: str | None = None
    hit_count: int | None = None
    log: str | None = None
    enabled: bool | None = None


async def locate(spec: BreakpointSpec, sources: Sources, notes: list[str]) -> BreakpointSpec:
    """Returns the spec with its file and line resolved."""
    is_in_file = bool(spec.text) or spec.line is not None
    if is_in_file == bool(spec.function) or (is_in_file and not spec.file):
        raise InvalidRequest("A breakpoint is {file, line}, {file, text} or {function}.")
    if not spec.file:
        return spec
    match = await sources.locate(spec.file)
    if match.guessed:
        notes.append(f"took {spec.file} to mean {match.path}")
    source = await sources.read(match.path)
    line = _find_text(spec.text, spec.line, source, match.path) if spec.text else spec.line
    if line is not None and not 1 <= line <= len(source.lines):
        raise InvalidRequest(f"{match.path} has lines 1 to {len(source.lines)}, and no line {line}.")
    return replace(spec, file=match.path, line=line)


def _find_text(text: str, near: int | None, source: Source, file: str) -> int:
    found = source.holding(text)
    if not found:
        raise NotFound(f"No line of {file} holds {text!r}. Check it with read_source, or give `line`.")
    if near is None and len(found) > 1:
        numbers = ", ".join(map(str, found[:10]))
        raise InvalidRequest(f"{text!r} is on lines {numbers} of {file}. Give `line` as well, to pick one.")
    return min(found, key=lambda number: abs(number - (near or 0)))

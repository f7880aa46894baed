"""Reads and changes a Go program's values."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from broker.adapters.driver import Driver
from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Host, Page, ScopeKind, Setup, StackFrame, Value
from broker.adapters.reader import CHILDREN_SEARCHED
from broker.dap.codec import Message
from broker.errors import Forbidden, NotFound
from broker.languages.go.delve.points import Points
from broker.languages.go.delve.state import DelveState
from broker.languages.go.delve.values import MAP, RESULTS, WRAPPER, convert, entries, with_shadows_numbered

# The compiler's names for unnamed results and parameters, and the recorder's for its variables.
_UNNAMED = ("~r", "~p", "_dbr_")
_READ_SECONDS = 10
# Delve finds a stack's depth only by walking it, into a buffer of the size that it is asked for.
_DEPTHS_TRIED = (500, 20_000)
_MOST_WRAPPERS = 8
_TYPES_UNKNOWN = "error loading module data"
_NEEDS_CALL = "without using 'call'"
_ASSIGNMENT = re.compile(r"1:(\d+): expected '==', found '='")
_PREAMBLE = re.compile(r"^Unable to (evaluate expression|set variable|lookup variable): ")
# A literal, or a name that does not follow a dot.
_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|(?<![\w.])([^\W\d]\w*)""")


@dataclass(frozen=True)
class _Position:
    thread: int
    index: int
    function: str


class DelveReader(Driver):
    def __init__(self, setup: Setup, host: Host) -> None:
        super().__init__(setup, host)
        self.state: DelveState = DelveState()
        self._positions: dict[int, _Position] = {}
        self._depths: dict[int, int] = {}

    @property
    def points(self) -> Points:
        return self.state.points

    def forget_stop(self) -> None:
        self._positions.clear()
        self._depths.clear()

    async def instructions(self, ask: Ask, address: str, count: int) -> list[Message]:
        answer = await ask("disassemble", {"memoryReference": address, "instructionCount": count})
        return list(answer["instructions"])

    async def stack(self, ask: Ask, thread: int, start: int, count: int) -> tuple[list[StackFrame], int]:
        frames, depth = await super().stack(ask, thread, start, count)
        for index, frame in enumerate(frames, start):
            self._positions[frame.id] = _Position(thread, index, frame.function)
        if depth <= start + count:
            return frames, depth
        for limit in _DEPTHS_TRIED if thread not in self._depths else ():
            self._depths[thread] = min((await super().stack(ask, thread, limit, 1))[1], limit)
            if self._depths[thread] < limit:
                break
        return frames, self._depths[thread]

    def value(self, described: Message) -> Value | None:
        return None if str(described["name"]).lstrip("(").startswith(_UNNAMED) else convert(described)

    def values(self, described: Iterable[Message]) -> list[Value]:
        return super().values(with_shadows_numbered(list(described)))

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        if kind == "locals":
            return await super().variable(ask, frame, kind, name)
        with suppress(AdapterRefused, Forbidden):
            return await self.read(ask, frame, name) if name.isidentifier() else None
        return None

    async def all_variables(self, ask: Ask, frame: int, kind: ScopeKind) -> list[Value]:
        if kind == "locals":
            found = await super().all_variables(ask, frame, kind)
            if not any(_TYPES_UNKNOWN in (value.text or "") for value in found):
                return found
            await self.load_types(ask)
            return await super().all_variables(ask, frame, kind)
        if self._positions[frame].index:
            raise AdapterRefused("Delve lists package variables only for the innermost frame. Pass `names`.")
        # If this setting stayed on, Delve would load every global at every stop.
        await self.command(ask, "config showGlobalVariables true")
        try:
            return await super().all_variables(ask, frame, kind)
        finally:
            await self.command(ask, "config showGlobalVariables false")

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> Page:
        inner = await self._unwrapped(ask, parent)
        if not inner.reference:
            return [replace(inner, name="value")][start : start + count], 1
        if inner.handle == RESULTS:
            listed = (await ask("variables", {"variablesReference": inner.reference}))["variables"]
            results = [convert({**item, "name": f"[{index}]"}) for index, item in enumerate(listed)]
            return results[start : start + count], len(results)
        if inner.handle != MAP or inner.size is None:
            return await super().children(ask, inner, start, count)
        if (count := min(count, inner.size - start)) <= 0:
            return [], inner.size
        page = {"variablesReference": inner.reference, "filter": "indexed", "start": start, "count": count}
        return entries((await ask("variables", page))["variables"]), inner.size

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        inner = await self._unwrapped(ask, parent)
        if inner.handle == MAP:  # where a number is a key, and not a position
            found = await super().child(ask, replace(inner, is_indexed=False), name)
            if found is None and (inner.size or 0) > CHILDREN_SEARCHED:
                raise NotFound(f"{name} is not among the map's first {CHILDREN_SEARCHED} keys; use evaluate")
            return found
        if (found := await super().child(ask, inner, name)) or inner.is_indexed:
            return found
        for field in (await self.children(ask, inner, 0, CHILDREN_SEARCHED))[0]:
            is_embedded = (field.type or "").endswith(f".{field.name}")
            if is_embedded and field.reference and (found := await super().child(ask, field, name)):
                return found
        return None

    async def _unwrapped(self, ask: Ask, value: Value) -> Value:
        for _ in range(_MOST_WRAPPERS):
            if value.handle == WRAPPER:
                answer = await ask("variables", {"variablesReference": value.reference})
                value = convert(answer["variables"][0])
        return value

    async def load_types(self, ask: Ask) -> None:
        """At each stop, Delve cannot read an interface in registers until it has read one in memory."""
        with suppress(AdapterRefused, Forbidden):
            await ask("evaluate", {"expression": "runtime.memoryError"})

    async def command(self, ask: Ask, command: str) -> str:
        return str((await ask("evaluate", {"expression": f"dlv {command}", "context": "repl"}))["result"])

    async def read(self, ask: Ask, frame: int, expression: str, timeout: float = _READ_SECONDS) -> Value:
        """Evaluate without running any of the program's code."""
        try:
            return await super().evaluate(ask, frame, expression, timeout)
        except AdapterRefused as error:
            raise _plainly(error) from None

    async def preview_return(self, ask: Ask, frame: int, expression: str) -> list[Value]:
        # A comma within brackets is in a call or a literal, and Delve can read neither.
        with suppress(AdapterRefused):
            return [await self.read(ask, frame, part) for part in expression.split(", ")]
        return []

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        if re.match(r"\s*dlv\s+\w", expression):
            raise AdapterRefused("That is a command of Delve's. Give a Go expression.")
        bare = re.sub(r"^\s*call\s+(?=\w)", "", expression)
        try:
            return await self.read(ask, frame, bare, timeout)
        except AdapterRefused as error:
            if assignment := _ASSIGNMENT.match(str(error)):
                source, at = bare.encode(), int(assignment[1])
                await self.assign(ask, frame, source[: at - 1].decode(), source[at:].decode(), timeout)
                return Value("result", "")
            if _NEEDS_CALL not in str(error):
                raise
        self.points.calling.add(expression)
        return await self._call(ask, frame, bare, timeout)

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        if "+" in value:
            # Delve allocates no memory for a concatenated string, and would store a dangling pointer.
            joined = await self.evaluate(ask, frame, value, timeout)
            if joined.text and joined.text.endswith("more bytes)"):
                raise AdapterRefused("Delve cannot store so long a string that it has joined.")
            value = joined.text if joined.text and joined.text.startswith('"') else value
        if not await self._store(ask, frame, path, value):
            await self._call(ask, frame, f"{path} = {value}", timeout)
        return await self.read(ask, frame, path, timeout)

    async def _store(self, ask: Ask, frame: int, path: str, value: str) -> bool:
        """Assign, in any frame of any goroutine. Return False if that needs an allocation or a call."""
        try:
            pointer = await ask("evaluate", {"expression": f"&({path})", "frameId": frame})
            parent = {"variablesReference": pointer["variablesReference"]}
            (target,) = (await ask("variables", parent))["variables"]
            if is_storable := not target["value"].startswith('"'):
                await ask("setVariable", parent | {"name": target["name"], "value": value})
        except AdapterRefused as error:
            if "'call'" not in str(error):
                raise _plainly(error) from None
            return False
        return is_storable

    async def _call(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        position = self._positions[frame]
        if position.index:
            expression = await self._from_the_top(ask, frame, expression)
            frame = (await self.stack(ask, position.thread, 0, 1))[0][0].id
        await self.points.mute(ask, True)
        self.state.has_called = True
        try:
            answer = await ask("evaluate", {"expression": f"call {expression}", "frameId": frame}, timeout)
        except AdapterRefused as error:
            raise _plainly(error) from None
        if not (reference := answer["variablesReference"]):
            return Value("result", "")
        results = list(map(convert, (await ask("variables", {"variablesReference": reference}))["variables"]))
        if results[0].name == "~panic":
            raise AdapterRefused(f"panic: {results[0].text or answer['result']}")
        return results[0] if len(results) == 1 else Value("result", None, None, reference, handle=RESULTS)

    async def _from_the_top(self, ask: Ask, frame: int, expression: str) -> str:
        """Qualify each name with its frame or package, since Delve calls only from the innermost frame."""
        position = self._positions[frame]
        local_names = {variable.name for variable in await self.all_variables(ask, frame, "locals")}
        package = position.function.partition(".")[0]
        renamed = {}
        for name in {match[1] for match in _WORD.finditer(expression) if match[1]}:
            if name in local_names:
                renamed[name] = f"runtime.frame({position.index}).{name}"
                continue
            with suppress(AdapterRefused):
                await self.read(ask, frame, f"{package}.{name}")
                renamed[name] = f"{package}.{name}"
        return _WORD.sub(lambda match: renamed.get(match[1], match[0]), expression)


def _plainly(error: AdapterRefused) -> AdapterRefused:
    return AdapterRefused(_PREAMBLE.sub("", str(error)))

"""The half of a driver that reads and changes a paused program's values."""

import re
from collections.abc import Iterable

from broker.adapters.model import Ask, Page, ScopeKind, Value
from broker.dap.codec import Message

CHILDREN_SEARCHED = 10_000
_FALSE = {"false", "nil", "null", "undefined", "none", "0", "nan", '""', "''"}


class Reader:
    """Follows the DAP specification. Only `evaluate` and `assign` may run the program's code."""

    evaluate_context = "repl"

    def value(self, described: Message) -> Value | None:
        """Converts a DAP variable, or an `evaluate` result in the same form. Return None to hide it."""
        name, reference = str(described["name"]), int(described.get("variablesReference") or 0)
        indexed = int(described.get("indexedVariables") or 0)
        return Value(
            name=f"[{name}]" if name.isdecimal() else name,
            text=None if reference else str(described["value"]),
            type=str(described["type"]) if described.get("type") else None,
            reference=reference,
            size=indexed or None,
            is_indexed=indexed > 0,
        )

    def values(self, described: Iterable[Message]) -> list[Value]:
        return [value for variable in described if (value := self.value(variable))]

    def scope_kind(self, scope: Message) -> ScopeKind | None:
        if scope.get("presentationHint") == "registers":
            return None
        return "globals" if re.search("global|static", str(scope["name"]), re.IGNORECASE) else "locals"

    async def variables(self, ask: Ask, frame: int, kind: ScopeKind, start: int, count: int) -> Page:
        """A page of a frame's variables, and how many there are."""
        found = await self.all_variables(ask, frame, kind)
        return found[start : start + count], len(found)

    async def variable(self, ask: Ask, frame: int, kind: ScopeKind, name: str) -> Value | None:
        return _named(await self.all_variables(ask, frame, kind), name)

    async def all_variables(self, ask: Ask, frame: int, kind: ScopeKind) -> list[Value]:
        """Merges every scope of this kind. An inner name hides an outer one."""
        found: dict[str, Value] = {}
        for scope in (await ask("scopes", {"frameId": frame}))["scopes"]:
            if self.scope_kind(scope) == kind and scope["variablesReference"]:
                answer = await ask("variables", {"variablesReference": scope["variablesReference"]})
                for value in self.values(answer["variables"]):
                    found.setdefault(value.name, value)
        return list(found.values())

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> Page:
        """Returns a page of the children, and their total number."""
        arguments: Message = {"variablesReference": parent.reference}
        if parent.is_indexed and parent.size is not None:
            if (count := min(count, parent.size - start)) <= 0:
                return [], parent.size
            answer = await ask("variables", arguments | {"filter": "indexed", "start": start, "count": count})
            return self.values(answer["variables"])[:count], parent.size
        found = self.values((await ask("variables", arguments))["variables"])
        return found[start : start + count], len(found)

    async def child(self, ask: Ask, parent: Value, name: str) -> Value | None:
        if parent.is_indexed and (index := re.fullmatch(r"\[(-?\d{1,18})\]", name)):
            at = int(index[1])
            if index[1].startswith("-"):
                at += parent.size or 0
            return next(iter((await self.children(ask, parent, at, 1))[0]), None) if at >= 0 else None
        return _named((await self.children(ask, parent, 0, CHILDREN_SEARCHED))[0], name)

    async def evaluate(self, ask: Ask, frame: int, expression: str, timeout: float) -> Value:
        """Raises AdapterRefused if the expression fails. A statement's result has empty text."""
        arguments = {"expression": expression, "frameId": frame, "context": self.evaluate_context}
        answer = await ask("evaluate", arguments, timeout)
        return self.value({**answer, "name": "result", "value": answer["result"]}) or Value("result", "")

    async def assign(self, ask: Ask, frame: int, path: str, value: str, timeout: float) -> Value:
        """Returns the new value."""
        await self.evaluate(ask, frame, f"{path} = {value}", timeout)
        return await self.evaluate(ask, frame, path, timeout)

    def is_true(self, value: Value) -> bool:
        return value.text is None or value.text.lower() not in _FALSE


def _named(values: list[Value], name: str) -> Value | None:
    """`a.key`, `a["key"]` and `a['key']` are one and the same, and so are `$a` and `a`."""

    def bare(name: str) -> str:
        return name.strip("[]").strip("\"'").lstrip("$@:")

    exact = (value for value in values if value.name == name)
    return next(exact, None) or next((value for value in values if bare(value.name) == bare(name)), None)

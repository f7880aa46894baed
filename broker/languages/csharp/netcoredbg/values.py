"""Reads stored state only, since netcoredbg would run every getter and show a collection's internals."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

from broker.adapters.failures import AdapterRefused
from broker.adapters.model import Ask, Page, ScopeKind, Value
from broker.adapters.reader import Reader
from broker.dap.codec import Message
from broker.errors import Forbidden, WrongState
from broker.languages.csharp.netcoredbg.collections import (
    FIELD_COUNTS,
    Array,
    Table,
    by_name,
    find_items,
    members,
)
from broker.languages.csharp.netcoredbg.names import metadata_name, short_type
from broker.languages.csharp.netcoredbg.scalars import SCALARS

_NO_CODE_CAN_RUN = re.compile(r"CORDBG_E_(ILLEGAL_|FUNC_EVAL_BAD_START_POINT)")
_UNREADABLE = "<unreadable until the thread stops in your code>"
_PASSING_FAULT = "0x80004005"
_KEY_PARTS = 4
_RETRY_SECONDS = (0.02, 0.1, 0.4)


@dataclass(frozen=True)
class _Object:
    frame: int
    # The type's name as it appears in .NET metadata.
    type: str
    # How many children netcoredbg would list.
    listed: int


@dataclass(frozen=True)
class _Collection:
    frame: int
    items: Array


async def ask_with_retry(ask: Ask, command: str, arguments: Message) -> Message:
    """Retry a read-only request, which can fail briefly just after a stop or an attach."""
    for seconds in _RETRY_SECONDS:
        try:
            return await ask(command, arguments)
        except AdapterRefused as error:
            if _PASSING_FAULT not in str(error):
                raise
        await asyncio.sleep(seconds)
    return await ask(command, arguments)


class StoredState(Reader):
    def __init__(self) -> None:
        # For each type, whether each of its members can be read without running the program's code.
        self._layouts: dict[str, list[bool]] = {}

    async def all_variables(self, ask: Ask, frame: int, kind: ScopeKind) -> list[Value]:
        scopes = (
            (await ask_with_retry(ask, "scopes", {"frameId": frame}))["scopes"] if kind == "locals" else []
        )
        found = []
        for reference in filter(None, (scope["variablesReference"] for scope in scopes)):
            found += (await ask_with_retry(ask, "variables", {"variablesReference": reference}))["variables"]
        return [await self.read(ask, frame, member) for member in found if member["name"] != "$exception"]

    async def read(self, ask: Ask, frame: int, described: Message) -> Value:
        name, text, full_type = str(described["name"]), str(described["value"]), str(described["type"])
        value = Value(name, _plain(text), short_type(full_type) or None)
        reference, listed = described["variablesReference"], int(described.get("namedVariables", 0))
        # A null or an enum has children too, but only its type's static members.
        if not text.startswith("{"):
            return value
        kind = metadata_name(full_type)
        items = Array(reference, listed) if full_type.endswith("]") else None
        with suppress(AdapterRefused, LookupError, ValueError, OverflowError):
            if kind in SCALARS and not items:
                count, write = SCALARS[kind]
                fields = await members(ask, reference, 0, count)
                return replace(value, text=write([_plain(member["value"]) for member in fields]))
            if kind in FIELD_COUNTS and not items:
                items = find_items(kind, by_name(await members(ask, reference, 0, FIELD_COUNTS[kind])))
        if not reference:
            return replace(value, text="[]" if items else "{}")
        value = replace(value, text=None, reference=reference, handle=_Object(frame, kind, listed))
        if not items:
            return value
        is_indexed = not (isinstance(items, Table) and items.has_keys) and not full_type.endswith(",]")
        return replace(value, size=items.size, is_indexed=is_indexed, handle=_Collection(frame, items))

    async def children(self, ask: Ask, parent: Value, start: int, count: int) -> Page:
        owner = parent.handle
        if isinstance(owner, _Object):
            found = await self._stored_members(ask, parent.reference, owner)
            return [await self.read(ask, owner.frame, member) for member in found[start:][:count]], len(found)
        if not isinstance(owner, _Collection):
            return [], 0
        count = min(count, owner.items.size - start)
        found = await owner.items.page(ask, start, count) if count > 0 else []
        return [await self._item(ask, owner.frame, member) for member in found], owner.items.size

    async def _item(self, ask: Ask, frame: int, described: Message) -> Value:
        value = await self.read(ask, frame, described)
        if not described.get("key"):
            return replace(value, name=value.name.replace(" ", ""))
        key = await self.read(ask, frame, described["key"])
        if key.text is not None:
            return replace(value, name=f"[{key.text}]")
        parts, _ = await self.children(ask, key, 0, _KEY_PARTS)
        return replace(value, name=f"[{key.type}({', '.join(part.text or '…' for part in parts)})]")

    async def _stored_members(self, ask: Ask, reference: int, owner: _Object) -> list[Message]:
        layout = await self._layout(ask, owner)
        if layout is None:
            # The last child is requested separately, since it may be the static members, which can fail.
            spans = [(0, owner.listed - 1), (owner.listed - 1, 1)]
        else:
            runs = [
                list(run) for is_stored, run in groupby(range(len(layout)), layout.__getitem__) if is_stored
            ]
            spans = [(run[0], len(run)) for run in runs]
        found: list[Message] = []
        for start, count in spans:
            # The request fails if a static constructor would have to run and cannot.
            with suppress(AdapterRefused):
                found += await members(ask, reference, start, count) if count else []
        return [member for member in found if member["name"] != "Static members"]

    async def _layout(self, ask: Ask, owner: _Object) -> list[bool] | None:
        """Flag the members that run no code when read. Return None if this thread cannot run any code."""
        if owner.type.startswith(("f__AnonymousType", "System.ValueTuple`")):
            # Their first members are their items, and an anonymous type's name is not unique.
            return [True] * min(owner.listed, int(owner.type.rpartition("`")[2] or 0))
        if owner.type not in self._layouts:
            expression = f"DebugBroker.Members.Of({json.dumps(owner.type)})"
            try:
                answer = await ask("evaluate", {"expression": expression, "frameId": owner.frame})
            except (AdapterRefused, Forbidden, WrongState) as error:
                if _NO_CODE_CAN_RUN.search(str(error)):
                    return None
                raise AdapterRefused(f"The fields of {owner.type} could not be listed. {error}") from None
            names = answer["result"].strip('"').split() if answer["type"] == "string" else []
            self._layouts[owner.type] = [not name.endswith("()") for name in names]
        layout = self._layouts[owner.type]
        # Any other count means another type of the same name, whose getters must not be run by mistake.
        if owner.listed - len(layout) not in (0, 1):
            raise AdapterRefused(f"The fields of {owner.type} could not be listed. Evaluate them by name.")
        return layout


def _plain(text: str) -> str:
    """A char comes as `120 'x'`."""
    return _UNREADABLE if text == "<error>" else re.sub(r"^\d+ (?=')", "", text)

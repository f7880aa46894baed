"""Masks secrets in every result and error before it leaves the service."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from broker.redaction.printable import printable
from broker.redaction.redactor import Redactor
from broker.replies import Variable

T = TypeVar("T")

# These fields are identifiers that a caller must be able to pass back, so they are not masked.
_NAMES = {"session", "state", "file", "function", "id", "type", "workspace", "workspaces", "digest"}
_CODE = {"code", "condition", "log", "name"}


def masked(view: T, redactor: Redactor) -> T:
    result: T = _mask(view, "", redactor)
    return result


def _mask(thing: Any, field: str, redactor: Redactor) -> Any:
    if isinstance(thing, str):
        text = printable(thing)
        return text if field in _NAMES or not text else redactor.mask(text, code=field in _CODE)
    if isinstance(thing, tuple):
        return tuple(_mask(item, field, redactor) for item in thing)
    if not is_dataclass(thing) or isinstance(thing, type):
        return thing
    changes = {}
    for member in fields(thing):
        value = getattr(thing, member.name)
        if isinstance(thing, Variable) and member.name in ("value", "previous") and value:
            changes[member.name] = redactor.mask_value(thing.name, printable(value))
        elif value:
            changes[member.name] = _mask(value, member.name, redactor)
    return replace(thing, **changes)

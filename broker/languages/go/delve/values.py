"""Turns the text that Delve prints for a variable into a value like any other language's."""

import json
import re
from dataclasses import replace

from broker.adapters.model import Value
from broker.dap.codec import Message
from broker.languages.go.delve import times
from broker.redaction.redactor import CUT

# The values of `Value.handle`. A wrapper is a pointer or an interface, whose one child is its target.
WRAPPER, MAP, RESULTS = "wrapper", "map", "results of a call"

_INTERFACE = re.compile(r"(?!func\()(?:interface \{.*?\}|[\w./-]+(?:\[.*?\])?)\((.+)\)")
_SCALAR = re.compile(r'".*|[-+]?(\d|Inf|NaN).*|true|false|[\w|]+ \(-?\d+\).*|\(\S+ \+ \S+i\)', re.DOTALL)
_CUT_STRING = re.compile(r'(".*)\.\.\.\+(\d+) more"', re.DOTALL)
_NUMBERS = re.compile(r"len: |\[-?\d+[,\]]")
_BYTES = re.compile(r"\[\]uint8 len: (\d+), cap: \d+, \[((?:\d+[,\]])+)")


def convert(described: Message) -> Value:
    name, text = str(described["name"]), str(described["value"])
    type, reference = str(described.get("type") or ""), int(described.get("variablesReference") or 0)
    size = int(described.get("indexedVariables") or 0)
    is_wrapper = text.startswith("*")
    if interface := _INTERFACE.fullmatch(type):
        text, type, is_wrapper = text.removeprefix(f"{type} "), interface[1], True
        if text == "nil":  # an interface that holds a nil is not itself nil
            return Value(name, f"({type})(nil)", type)
    if moment := times.text_of(text.removeprefix(type)):
        return Value(name, moment, type, reference, handle=WRAPPER if is_wrapper else None)
    if (plain := _plain(type, text, bool(reference))) is not None:
        return Value(name, plain, type or None)
    if is_wrapper:
        return Value(name, _summary(type, text), type, reference, handle=WRAPPER)
    # A map has its length as a named child, but a list of bytes or runes also has one, for its text.
    is_map = described.get("namedVariables") and not _NUMBERS.match(text.removeprefix(f"{type} "))
    handle = MAP if is_map else None
    return Value(name, _summary(type, text), type, reference, size or None, size > 0, handle=handle)


def with_shadows_numbered(described: list[Message]) -> list[Message]:
    """Delve calls every shadowed variable `(name)`. Add a pair of brackets for each further shadowing."""
    names = [str(variable["name"]) for variable in described]
    extra = [names[at + 1 :].count(name) if name.startswith("(") else 0 for at, name in enumerate(names)]
    return [
        {**variable, "name": "(" * count + variable["name"] + ")" * count}
        for variable, count in zip(described, extra, strict=True)
    ]


def entries(described: list[Message]) -> list[Value]:
    """Return a map's entries. Delve sends two variables for one whose key and value both have children."""
    found, rest = [], iter(described)
    for variable in rest:
        if re.fullmatch(r"\[key \d+\]", variable["name"]):
            key, value = _key(variable["type"], variable["value"]), convert(next(rest))
        else:
            key_type, _, type = str(variable["type"]).partition(": ")
            key = _key(key_type, variable["name"])
            value = convert({**variable, "type": type})
            if value.reference and not _SCALAR.fullmatch(variable["name"]):  # the reference is the key's
                value = convert({"name": "", "type": type, "value": variable["value"]})
        found.append(replace(value, name=f"[{key}]"))
    return found


def _key(type: str, text: str) -> str:
    return convert({"name": "", "type": type, "value": text.removeprefix(f"{type} ")}).text or text


def _plain(type: str, text: str, has_children: bool) -> str | None:
    """The text of a value with nothing inside it worth opening."""
    bare = text.lstrip("*")
    if _SCALAR.fullmatch(bare):
        if cut := _CUT_STRING.fullmatch(bare):
            bare = f'{cut[1]}{CUT}" ({cut[2]} more bytes)'
        return ("&" if text.startswith("*") else "") + re.sub(r" = 0x[0-9a-f]+$", "", bare)
    rest = text.removeprefix(f"{type} ")
    if rest == "nil" or rest == "len: 0, cap: 0, nil":
        return "nil"
    if rest == "{}":
        return f"{type.rpartition('.')[2]}()"
    if rest == "[]" or re.fullmatch(r"len: 0, cap: \d+, \[\]", rest):
        is_map = type.startswith("map[") or (text == f"{type} []" and not type.startswith("["))
        return "{}" if is_map else "[]"
    return None if has_children else text


def _summary(type: str, text: str) -> str | None:
    """Return a preview for a value whose children would describe it badly."""
    if re.fullmatch(r"\*testing\.[TBFM]", type):
        return f"{type}({CUT})"
    if type.startswith(("chan ", "<-chan ", "chan<- ", "func(")):
        return text
    if (listed := _BYTES.match(text)) and (shown := bytes(map(int, re.findall(r"\d+", listed[2])))).isascii():
        is_cut = len(shown) < int(listed[1])
        if re.fullmatch(rb"[\t\n\r -~]+", shown):
            quoted = json.dumps(shown.decode() + (CUT if is_cut else ""), ensure_ascii=False)
            return f"[]byte({quoted})" + (f" ({listed[1]} items)" if is_cut else "")
    return None

"""The value that a function returns, which Xdebug gives only as a DBGp property."""

import json
from xml.etree.ElementTree import Element

from broker.languages.php.dbgp.codec import text_of

_ROOM = 200


def describe(value: Element, room: int = _ROOM) -> str:
    """As the broker would write a variable."""
    kind, text = value.get("type"), text_of(value)
    if kind == "string":
        return json.dumps(text[:_ROOM] + ("…" if len(text) > _ROOM else ""), ensure_ascii=False)
    if kind not in ("array", "object"):
        return {"null": "null", "bool": "true" if text == "1" else "false"}.get(kind or "", text)
    children = [found for found in value.findall("property") if "static" not in found.get("facet", "")]
    is_list = all(child.get("name") == str(index) for index, child in enumerate(children))
    parts = []
    for child in children:
        if room <= 0:
            break
        name = child.get("name", "")
        key = name if name.isdecimal() else json.dumps(name, ensure_ascii=False)
        parts.append(
            (f"{name}=" if kind == "object" else "" if is_list else f"{key}: ") + describe(child, room)
        )
        room -= len(parts[-1]) + 2
    is_cut = len(parts) < len(children) or len(value.findall("property")) < int(value.get("numchildren", 0))
    listed = ", ".join(parts + (["…"] if is_cut else []))
    if kind == "object":
        return value.get("classname", "").rpartition("\\")[2] + f"({listed})"
    return f"[{listed}]" if is_list else f"{{{listed}}}"

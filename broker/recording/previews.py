"""Looks inside the one-line previews of values, as every language writes them."""

import re
from collections.abc import Callable
from functools import lru_cache

from broker.recording.rows import Named
from broker.redaction.redactor import CUT

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TOKEN = re.compile(rf"{_STRING}|[(\[{{]|[)\]}}]|, ")
_CONTAINER = re.compile(r"[\w.:<>&*$ →]*?([(\[{])(.*?)[)\]}](?: \(\d+ items\))?", re.DOTALL)
_LABEL = re.compile(rf"({_STRING}|\[[^\]]*\]|\([^()]*\)|[@#$:]?[\w$.-]+)(?:: | => | = |=)")
_STEP = re.compile(rf"(?:\.|->|\A)([@#$]{{0,2}}[\w$]+)|\[({_STRING}|[^\]]*)\]")
NOTHING = ("None", "undefined", "null", "nil")
_SMALL = 100
_MOST_PARTS = 4


def steps_of(path: str) -> tuple[str, ...]:
    """Split a path into its names, so that `$a->key`, `a["key"]` and `a.key` are equal."""
    return tuple(_bare(name or key) for name, key in _STEP.findall(path.strip()))


def is_path(text: str) -> bool:
    return not _STEP.sub("", text.strip())


def _bare(name: str) -> str:
    return name.strip("[]").strip("\"'").lstrip("$@:#")


@lru_cache(maxsize=1024)
def parts(text: str) -> tuple[Named, ...]:
    """A container's items as `[0]` or `['key']`, or an object's fields as `.name`, up to the cut."""
    found = _CONTAINER.fullmatch(text)
    if found is None:
        return ()
    pieces = split(found[2].strip())
    if found[1] == "(" and len(pieces) == 1 and pieces[0][:1] in "[{" and not text.startswith("("):
        return parts(pieces[0])  # such as deque([1, 2])
    children = []
    for index, piece in enumerate(piece for piece in pieces if piece and piece != CUT):
        label = _LABEL.match(piece)
        if label is None:
            children.append((f"[{index}]", piece))
        elif re.fullmatch(r"[@#$]?[^\W\d][\w$]*", label[1]):
            children.append((f".{label[1]}", piece[label.end() :]))
        else:
            children.append((f"[{label[1].removeprefix('[').removesuffix(']')}]", piece[label.end() :]))
    return tuple(children)


def split(text: str) -> list[str]:
    pieces, depth, start = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == ", " and depth == 0:
            pieces.append(text[start : token.start()])
            start = token.end()
    return [*pieces, text[start:].removesuffix(",")]


def inside(text: str, steps: tuple[str, ...]) -> str | None:
    for step in steps:
        found = next((item for label, item in parts(text) if _bare(label.lstrip(".")) == step), None)
        if found is None:
            return None
        text = found
    return text


def with_part(text: str, label: str | None, value: str) -> str:
    """A preview with one part replaced or added. With no label, or no place for it, it gets a cut."""
    if (found := _CONTAINER.fullmatch(text)) is None:
        return text
    before, inner, after = text[: found.start(2)], found[2].strip(), text[found.end(2) :]
    pieces = [piece for piece in split(inner) if piece]
    if found[1] == "(" and len(pieces) == 1 and pieces[0][:1] in "[{" and not text.startswith("("):
        return before + with_part(pieces[0], label, value) + after
    places = [at for at, piece in enumerate(pieces) if piece != CUT]
    for at, (name, old) in zip(places, parts(text), strict=False):
        if name == label:
            pieces[at] = pieces[at].removesuffix(old) + value
            return before + found[2].replace(inner, ", ".join(pieces), 1) + after
    key = (label or "").removeprefix("->").removeprefix(".").removeprefix("[").removesuffix("]")
    if CUT not in pieces:
        has_place = label and (found[1] != "[" or key == str(len(pieces)))
        pieces.append({"[": "", "(": f"{key}=", "{": f"{key}: "}[found[1]] + value if has_place else CUT)
    # A count of items that follows may no longer be right.
    return before + ", ".join(pieces) + after[0]


def narrowed(path: str, old: str | None, new: str) -> list[Named]:
    """What changed in place, at the narrowest paths that the two previews show."""
    if old is None:
        return [(path, new)]
    before, after = dict(parts(old)), dict(parts(new))
    is_object = any(label.startswith(".") for label in after)
    changed = [label for label in after if before.get(label) != after[label]]
    is_small = not is_object and len(new) <= _SMALL
    if not changed or is_small or not before.keys() <= after.keys() or len(changed) > _MOST_PARTS:
        return [(path, new)]
    return [change for label in changed for change in narrowed(path + label, before.get(label), after[label])]


def plain(text: str) -> str:
    """Strip quotes or a wrapper such as Decimal(…), so that a value matches however it was written."""
    wrapped = re.fullmatch(rf"[\w.]+\(({_STRING}|-?[\d.]+)\)", text)
    text = wrapped[1] if wrapped else text
    if quoted := re.fullmatch(rf"b?({_STRING})", text):
        return quoted[1][1:-1]
    return text


def is_same_text(one: str, other: str) -> bool:
    """Two previews of a value may be cut at different lengths."""
    (one, is_cut, _), (other, is_also_cut, _) = one.partition(CUT), other.partition(CUT)
    return one == other or bool((is_cut and other.startswith(one)) or (is_also_cut and one.startswith(other)))


def holds(text: str, is_wanted: Callable[[str], bool], depth: int = 4) -> bool:
    """Whether a wanted value is among a preview's keys, items and fields, down to `depth` levels."""
    return any(
        is_wanted(item)
        or (label[1:2] in ("'", '"') and is_wanted(label[1:-1]))
        or holds(item, is_wanted, depth - 1)
        for label, item in (parts(text) if depth else ())
    )

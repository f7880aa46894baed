"""The compiler's names for methods and types, as their author would write them."""

import re

_ARGUMENTS = re.compile(r"(?<=\w)<([^<>]*)>")
_GENERATED = (
    # An async method or an iterator is a class, whose MoveNext holds the body.
    (re.compile(r"<(<[^.]*|\w+)>d(?:__\d+)?(?:<[^.]*>)?\.MoveNext$"), r"\1"),
    (re.compile(r"<>c(?:__\w+)?(?:<[^.]*>)?\."), ""),
    (re.compile(r"<Main>\$"), "Main"),
    (re.compile(r"<\.?(\w+)>g__(\w+)\|\w+"), r"\1.\2"),
    (re.compile(r"<\.?(\w+)>b__\w+"), r"\1.<lambda>"),
)


def function_name(name: str) -> str:
    """`Shop.Cart.<Total>d__1.MoveNext()` is `Shop.Cart.Total`."""
    # Frames from an exception's stack trace include their parameters.
    name = re.sub(r"\(.*\)$", "", name)
    for pattern, plain in _GENERATED:
        name = pattern.sub(plain, name)
    return name


def short_type(name: str) -> str:
    """Drop the namespaces and enclosing types from a type's name."""
    if name.startswith("<>f__AnonymousType"):
        return "anonymous"
    return re.sub(r"\b(?:\w+(?:<[^.]*>)?\.)+(?=\w)", "", re.sub(r"\b(?:\w+\.)+(?=\w)", "", name))


def metadata_name(name: str) -> str:
    """`Dictionary<string, int>.Entry` is ``Dictionary`2.Entry``."""
    name = re.sub(r"\[[, ]*\]|<>(?=f__)", "", name).removesuffix("?")
    while (shorter := _ARGUMENTS.sub(lambda found: f"`{found[1].count(',') + 1}", name)) != name:
        name = shorter
    return name

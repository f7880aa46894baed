"""Finds secrets in text, by their shape or by the name beside them. RE2 keeps every search linear."""

from collections.abc import Iterator

import re2

from broker.redaction.names import Hint, describes_secret, hint, is_secret, member_hint
from broker.redaction.values import looks_generated

Span = tuple[int, int]

# Where a rule has a group, only the group is the secret.
_SHAPES = re2.compile(
    "|".join(
        [
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:[A-Za-z0-9+/=\s:,]|\\[nr]|-\w)*"
            r"(?:-----END [A-Z ]*-----)?",
            r"\beyJ[\w-]{8,}(?:\.[\w-]*\.[\w-]*|(?:\.[\w-]*)?…)",
            r"\bdbk_[\w-]{20,}",
            r"\b[sr]k_(?:live|test)_\w{8,}",
            r"\bwhsec_\w{16,}",
            r"\bsk-[\w-]{20,}",
            r"\bgh[pousr]_\w{20,}",
            r"\bgithub_pat_\w{20,}",
            r"\bglpat-[\w-]{16,}",
            r"\bxox[abeprs]-[\w-]{10,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
            r"\bAIza[\w-]{30,}",
            r"\b(?:npm|hf)_[A-Za-z0-9]{30,}",
            r"\bpypi-[\w-]{40,}",
            r"\bSG\.[\w-]{16,}\.[\w-]{16,}",
            r"""://[^\s/:@'"]*:([^\s/'"{]+|\d*[^\s/'"{\d][^\s'"{@]*)@""",
            r"""://[^\s/:@'"]*:([^\s/'"{@]*[^\s/'"{@0-9][^\s/'"{@]*)…""",
        ]
    )
)
_SCHEME = re2.compile(r"\b(?:Basic|Bearer|bearer|Token) ([\w.~+/-]{8,}=*)")
SECRET_WORD = "(?:pass|secret|token|key|auth|cred|pw|cookie|jwt|sessionid)"
_NAMED = re2.compile(
    rf"(?i)([\w-]*{SECRET_WORD}[\w-]*)"
    r"""(\\?["']?\]?(?:: ?(?:str|bytes) ?=| ?(?:==|!=|=>|:=|[:=]))[ \t]*)"""
)
_QUOTED = r""""((?:[^"\\\n]|\\.)*)"?|'((?:[^'\\\n]|\\.)*)'?"""
_STRING = re2.compile(_QUOTED)
_NAMED_VALUE = re2.compile(
    rf"""[bru]?(?:{_QUOTED})|\\"([^"\\\n]*)|([\[({{][^\])}}\n]*)|([^\s&,;'"<>()\[\]{{}}]+)"""
)
# As in `("password", "…")`, `setdefault("SECRET_KEY", "…")` and `getenv("TOKEN", default="…")`.
_PAIRED = re2.compile(
    rf"""(?i)([(\[{{,])\s*[bru]?["']([\w.-]*{SECRET_WORD}[\w.-]*)["']"""
    rf"""(?:,\s*(?:\w+ ?[=:] ?)?|[)\]] ?(?:or|\|\||\?\?|\?:) ?)[bru]?(?:{_QUOTED})"""
)
_KEY_BEFORE = re2.compile(r"""([\w-]+)(?:["']: |=)b?$""")
_FLAG = re2.compile(r"""--([\w-]+)(?:=| |', '|", ")([^\s'"-][^\s'"]*)""")
_OPTION = re2.compile(r"--[a-z]+(-[a-z]+)*|-[a-zA-Z]")
_AFTER_A_STRING = re2.compile(r"""["'][ ),;\]]""")
_SUBSCRIPT = re2.compile(r"[\w)\]]\[$")
_WORD = re2.compile(r"[A-Za-z_][\w-]*")
_SCHEME_WORDS = {"basic", "bearer", "digest", "token"}
_PLACEHOLDER_MARKS = "%$?:#@*."
_LONGEST_VALUE = 4096
_SHORTEST_UNNAMED = 12


# Matches, in many texts that are joined together, at least wherever `find_secrets` would in one of them.
SUSPECT = "|".join(
    f"(?:{rule.pattern})".replace(r"\b", "") for rule in (_SHAPES, _SCHEME, _NAMED, _PAIRED, _FLAG)
)


def find_secrets(text: str, *, code: bool) -> Iterator[Span]:
    """In code, `password=password` only passes a variable, but in data it reveals a secret."""
    text = _searchable(text)
    for match in _SHAPES.finditer(text):
        yield match.span(match.lastindex or 0)
    for match in _SCHEME.finditer(text):
        credential = match.group(1)
        if not (credential.isalpha() and credential[1:].islower()):  # not "Basic arithmetic"
            yield match.span(1)
    for match in _FLAG.finditer(text) if "--" in text else ():
        is_placeholder = match.group(2).replace("_", "").isalpha() and match.group(2).isupper()
        if not is_placeholder and is_secret(_outside_code(match.group(1)), match.group(2)):
            yield match.span(2)
    for match in _NAMED.finditer(text):
        yield from _named_secrets(text, match.start(), match.group(1), match.end(), code=code)
    for match in _PAIRED.finditer(text):
        is_last = text[match.end() : match.end() + 80].lstrip(", \n\t")[:1] in (")", "]", "}", ";")
        is_call = text[match.end() : match.end() + 1] == ")"
        value = match.group(match.lastindex)
        # In a longer list, as of modules or columns, the value is more likely just the next name.
        is_pair = (match.group(1) != "," and (is_last or match.end() == len(text))) or (
            is_call and any(map(str.isdigit, value))
        )
        if (is_pair or looks_generated(value)) and _is_paired_secret(match.group(2), value, code=code):
            yield match.span(match.lastindex)


def secrets_in_call(code: str) -> Iterator[Span]:
    """If a caller's code names a secret, find its generated-looking strings, except subscripts."""
    code = _searchable(code)
    likely = [
        match.span(match.lastindex)
        for match in _STRING.finditer(code)
        if len(content := match.group(match.lastindex)) >= _SHORTEST_UNNAMED
        and not _SUBSCRIPT.search(code[max(match.start() - 2, 0) : match.start()])
        and looks_generated(content)
    ]
    if likely and any(hint(name) is Hint.STRONG for name in _WORD.findall(code)):
        yield from likely


def secret_members(text: str, container: str) -> Iterator[Span]:
    """The secret strings in a printed container or object, given what it is called."""
    text = _searchable(text)
    for match in _STRING.finditer(text):
        key = _KEY_BEFORE.search(text[max(match.start() - 80, 0) : match.start()])
        is_key = text[match.end() : match.end() + 1] == ":"
        if not is_key and is_secret(
            member_hint(container, key and key.group(1)), match.group(match.lastindex)
        ):
            yield match.span(match.lastindex)


def string_content(text: str) -> Span | None:
    """Where the content is, if the text is a string literal."""
    match = _STRING.match(_searchable(text), 1 if text[:1] == "b" else 0)
    return match.span(match.lastindex) if match else None


def _is_paired_secret(name: str, value: str, *, code: bool) -> bool:
    """Reject a pair of names such as `["password", "email"]`, a template, and a field's message."""
    if name.startswith("-") and _OPTION.fullmatch(value):  # as in `["--password", "--help"]`
        return False
    is_other_code = code and ("{" in value or (" " in value and not name.isupper()))
    return not describes_secret(value) and not is_other_code and is_secret(hint(name), value)


def _outside_code(name: str) -> Hint:
    """In a URL or on a command line, `token` does not mean a lexer's, so the hint is stronger."""
    return Hint.WEAK if hint(name) is Hint.FAINT else hint(name)


def _searchable(text: str) -> str:
    """RE2 rejects lone surrogates, which JSON can carry. Each becomes one `?`, so offsets are unchanged."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _open_quote(code: str, at: int) -> str:
    """The quote of the string literal that the offset `at` is inside, if that begins on its line."""
    line = code[max(at - _LONGEST_VALUE, 0) : at].rpartition("\n")[2]
    last = [*_STRING.finditer(line)][-1:]
    return line[last[0].start()] if last and last[0].end(last[0].lastindex) == len(line) else ""


def _ends_a_string(text: str, at: int) -> bool:
    """As in `input("Password: ")`. An apostrophe can pass for a quote, so what follows must fit too."""
    return bool(_AFTER_A_STRING.match(text[at : at + 2])) and _open_quote(text, at) == text[at]


def _named_secrets(text: str, name_at: int, name: str, value_at: int, *, code: bool) -> Iterator[Span]:
    in_query = text[name_at - 1 : name_at] in ("?", "&")
    name_hint = hint(name) if not in_query else Hint.WEAK if name == "key" else _outside_code(name)
    # As in `--- PASS: TestTotal`, from `go test -v`.
    if name_hint is Hint.NONE or text[max(name_at - 4, 0) : value_at] == "--- PASS: ":
        return
    value = _NAMED_VALUE.match(text[value_at : value_at + _LONGEST_VALUE])
    if value is None or _ends_a_string(text, value_at):
        return
    start, end = (value_at + offset for offset in value.span(value.lastindex))
    found = text[start:end]
    if value.lastindex == 4:
        yield from ((start + a, start + b) for a, b in secret_members(found, name))
        return
    if value.lastindex == 5:
        is_tight = text[name_at + len(name) : value_at] == "="
        is_assignment = is_tight and (
            name.isupper()
            or (code and found[0] not in _PLACEHOLDER_MARKS and bool(_open_quote(text, name_at)))
        )
        is_call = text[end : end + 1] in ("(", "[")
        is_count = found.isdigit() and len(found) < 6
        is_variable = code and not in_query and not is_assignment
        if is_variable or is_call or is_count or found == name or found.lower() in _SCHEME_WORDS:
            return
    if is_secret(name_hint, found) and not (code and "{" in found):
        yield start, end

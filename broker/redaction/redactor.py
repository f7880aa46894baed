"""Masks secrets, and remembers them: a value masked once is masked wherever it turns up next."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from broker.redaction.names import Hint, hint, is_secret, member_hint, path_hint, path_names
from broker.redaction.patterns import Span, find_secrets, secret_members, secrets_in_call, string_content
from broker.redaction.values import is_plain_word

MASK = "<redacted: possible secret>"
CUT = "…"

# Shorter values are too common to hunt for: masking "abc" everywhere would give it away.
_SHORTEST_REMEMBERED = 6
_SHORTEST_FRAGMENT = 4
_SHORTEST_PART = 16
_LONGEST_REMEMBERED = 4096
_MOST_REMEMBERED = 512
_LONGEST_CACHED = 300
_MOST_CACHED = 256
_REST_OF_WORD = re.compile(r"""[^\s'"]*""")
_WORD_PART = re.compile(r"\w")
# These escapes and flags end in a letter or digit, but are not part of the word that follows.
_ESCAPE = re.compile(r"(\\[a-z0]|\\x\w\w|%\w\w|\[[\d;]*m|(^|\s)-[a-zA-Z])$")
_LINE = re.compile(r".+")
_LINE_BREAK = re.compile(r"\\r|\\n|[\r\n]")

# The secrets that the caller gave, those that a variable held, and those found in other text.
Secrets = tuple[dict[str, bool], dict[str, bool], dict[str, bool]]


class Redactor:
    """Each session has one. The secrets that it remembers are never stored unencrypted."""

    def __init__(self) -> None:
        # Each secret, and whether it was cut short when seen. Kept apart by where it was seen, so that
        # a flood of them in the output cannot push out those that the caller gave or a variable held.
        self._given: dict[str, bool] = {}
        self._in_values: dict[str, bool] = {}
        self._in_text: dict[str, bool] = {}
        # Searches are cached, since successive reports hold the same names, lines and values.
        self._find_cached = lru_cache(_MOST_CACHED)(_find)

    @property
    def _known(self) -> dict[str, bool]:
        return self._in_text | self._in_values | self._given

    @property
    def knows_secrets(self) -> bool:
        return bool(self._given or self._in_values or self._in_text)

    @property
    def secrets(self) -> Secrets:
        return self._given, self._in_values, self._in_text

    def learn(self, secrets: Secrets) -> None:
        for known, theirs in zip(self.secrets, secrets, strict=True):
            known.update(theirs)
            _forget_oldest(known)

    def copy(self) -> "Redactor":
        copied = Redactor()
        copied.learn(self.secrets)
        return copied

    def notice_value(self, path: str, value: str) -> None:
        """Remember the secrets in a variable's printed value."""
        _remember(self._in_values, value, self._value_spans(path, value))

    def notice_setting(self, name: str, value: str) -> None:
        """Remember the secrets in an environment variable or the like, whose value has no quotes."""
        whole = [(0, len(value))] if is_secret(hint(name), value) else []
        _remember(self._given, value, [*whole, *find_secrets(value, code=False)])

    def notice_code(self, code: str) -> None:
        """Remember the secrets in a caller's code, before any of it is audited or run."""
        named = [span for span in self._find(code, True) if not code[slice(*span)].isalpha()]
        _remember(self._in_values, code, [*named, *secrets_in_call(code)])

    def mask_value(self, path: str, value: str) -> str:
        spans = self._value_spans(path, value)
        _remember(self._in_values, value, spans)
        masked = _replace(value, [*spans, *self._known_spans(value)])
        return MASK if masked.removeprefix("b").startswith((f"'{MASK}'", f'"{MASK}"')) else masked

    def mask_known(self, text: str) -> str:
        """Mask only remembered secrets, and a string that is a long part of one."""
        content = string_content(text)
        part = text[slice(*content)] if content else ""
        if content and len(part) >= _SHORTEST_PART and any(part in known for known in self._known):
            return _replace(text, [content])
        return _replace(text, self._known_spans(text))

    def known_pieces(self) -> set[str]:
        """Any text that `mask_known` would change holds one of these."""
        size = _SHORTEST_PART // 2
        return {secret[:_SHORTEST_FRAGMENT] + CUT for secret in self._known} | {
            piece
            for secret in self._known
            for piece in (
                secret[: _SHORTEST_FRAGMENT + 1],
                *(secret[at : at + size] for at in range(size, len(secret) - size + 1, size)),
            )
        }

    def mask(self, text: str, *, code: bool = False) -> str:
        return self.mask_between("", text, "", code=code)

    def mask_file(self, text: str) -> str:
        """Mask source code, with each line left in its place though a secret spans several."""
        spans = self._find(text, True)
        _remember(self._in_text, text, [(a, b) for a, b in spans if not text[a:b].isalpha()])
        found = [*spans, *self._known_spans(text)]
        return _replace(text, (line.span() for span in found for line in _LINE.finditer(text, *span)))

    def mask_between(self, before: str, text: str, after: str | None, *, code: bool = False) -> str:
        """Mask a piece of a longer text. `after` is None when the rest has not been written yet."""
        whole = before + text + (after or "")
        spans = [span for span in self._find(whole, code) if not whole.startswith(MASK, span[0])]
        # In code, `{"password": "required"}` is as likely a message as a password.
        _remember(self._in_text, whole, [(a, b) for a, b in spans if not (code and whole[a:b].isalpha())])
        spans += self._known_spans(whole)
        if after is None:
            spans += self._fragments_before(whole, len(whole))
        shift = len(before)
        inside = [(max(start - shift, 0), min(end - shift, len(text))) for start, end in spans]
        return _replace(text, inside)

    def _find(self, text: str, is_code: bool) -> tuple[Span, ...]:
        return (self._find_cached if len(text) <= _LONGEST_CACHED else _find)(text, is_code)

    def _value_spans(self, path: str, value: str) -> list[Span]:
        spans = list(self._find(value, False))
        name_hint = path_hint(path)
        if name_hint is Hint.STRONG and value.isdigit() and len(value) >= _SHORTEST_REMEMBERED:
            spans.append((0, len(value)))
        elif content := string_content(value):
            if is_secret(name_hint, value[slice(*content)]):
                spans.append(content)
        elif member_hint(name := path_names(path)[-1], None) is not Hint.NONE:
            spans += secret_members(value, name)
        return spans

    def _known_spans(self, text: str) -> Iterator[Span]:
        for secret, is_cut in self._known.items():
            for start in _occurrences(text, secret):
                end = start + len(secret)
                if not is_cut and is_plain_word(secret) and _is_within_word(text, start, end):
                    continue
                rest = _REST_OF_WORD.match(text, end) if is_cut else None
                yield start, rest.end() if rest else end
        for cut_at in _occurrences(text, CUT):
            yield from self._fragments_before(text, cut_at)

    def _fragments_before(self, text: str, end: int) -> Iterator[Span]:
        """The beginnings of known secrets that break off at `end`."""
        for secret in self._known:
            earliest = max(end - len(secret), 0)
            for offset in _occurrences(text[earliest:end], secret[:_SHORTEST_FRAGMENT]):
                if secret.startswith(text[earliest + offset : end]):
                    yield earliest + offset, end


def _find(text: str, is_code: bool) -> tuple[Span, ...]:
    return tuple(find_secrets(text, code=is_code))


def _remember(known: dict[str, bool], text: str, spans: Iterable[Span]) -> None:
    for start, end in spans:
        secret = text[start : min(end, start + _LONGEST_REMEMBERED)]
        is_cut = CUT in secret or text.startswith(CUT, end)
        secret = secret.partition(CUT)[0]
        unescaped = secret.replace("\\'", "'").replace("\\\\", "\\")
        for form in {secret, unescaped, *_LINE_BREAK.split(unescaped)}:
            # `password = "password"` must not blank the word in every line of source.
            is_a_name = form.replace("_", "").isalpha() and len(form) <= 12 and hint(form) != Hint.NONE
            if len(form) >= _SHORTEST_REMEMBERED and not is_a_name and MASK not in form:
                known[form] = known.pop(form, is_cut) and is_cut
    _forget_oldest(known)


def _forget_oldest(known: dict[str, bool]) -> None:
    while len(known) > _MOST_REMEMBERED:
        del known[next(iter(known))]


def _is_within_word(text: str, start: int, end: int) -> bool:
    before = text[max(start - 6, 0) : start]
    return bool(_WORD_PART.match(text, end) or (_WORD_PART.match(before[-1:]) and not _ESCAPE.search(before)))


def _occurrences(text: str, needle: str) -> Iterator[int]:
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + len(needle))


def _replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])

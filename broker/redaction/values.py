"""Tests of whether a value looks like a secret, for when its name does not decide that."""

import re

_NUMBER = re.compile(
    r"[-+]?(0[xX][0-9a-fA-F_]{1,16}|0[bBoO][0-7_]+|[0-9_.,]+([eE][-+]?[0-9]+)?)[a-zA-Z]{0,3}"
)
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T0-9:.+Z-]*")
_PATH = re.compile(r"(/|~/|\.\.?/|[A-Za-z]:\\)")
_ENCODED = re.compile(r"[\w+/=.~-]+", re.ASCII)
# In a long value, such as a bot's token or a signed cookie, more characters may join the parts.
_ENCODED_IN_PARTS = re.compile(r"[\w+/=.~:|%$!*-]{24,}", re.ASCII)
_WORDS = re.compile(r"[^\W\d]+([-./][^\W\d]+)*")
_CASED_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These numbers are common in names, as in utf8, int32 and sha256.
_BITS = {"8", "16", "32", "64", "128", "256", "384", "512"}
_LONGEST_WORD = 15
_LONGEST_LOOKED_AT = 256


def looks_generated(value: str) -> bool:
    """Whether the value looks like a machine-generated key, and not a name, a number or a sentence."""
    value = _shown(value)
    if (
        len(value) < 8
        or _is_number(value)
        or not (_ENCODED.fullmatch(value) or _ENCODED_IN_PARTS.fullmatch(value))
    ):
        return False
    numbers = [found for found in re.findall(r"[0-9]+", value) if found not in _BITS]
    words = _CASED_WORD.findall(value)
    if not words or (_PATH.match(value) and len(numbers) < 4):
        return False
    is_scrambled = (
        len(words) > 3
        and sum(map(len, words)) < 2.5 * len(words)
        and not (value.islower() or value.isupper())
    )
    has_no_word = any(len(word) > _LONGEST_WORD for word in words)
    return len(numbers) > 1 or any(len(number) > 2 for number in numbers) or is_scrambled or has_no_word


def looks_like_password(value: str) -> bool:
    """Whether the value looks like a password that a person chose, or like a cookie."""
    value = _shown(value).replace("; ", ";")
    is_markup = value[:1] in "<#'\"([{" and not any(map(str.isdigit, value))
    if len(value) < 6 or is_markup or any(map(str.isspace, value)) or _is_number(value) or _PATH.match(value):
        return False
    return any(map(str.isalnum, value)) and not (_WORDS.fullmatch(value) and len(value) <= 12)


def is_plain_word(value: str) -> bool:
    return len(value) <= _LONGEST_WORD and _CASED_WORD.fullmatch(value) is not None


def _shown(value: str) -> str:
    return value[:_LONGEST_LOOKED_AT].partition("…")[0]


def _is_number(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value) or _TIME.fullmatch(value))

"""Whether a name and its value together look like a secret."""

import re
from enum import Enum
from functools import lru_cache


class Hint(Enum):
    NONE = "none"
    # `token` is as likely a lexer's as a server's, so the value decides.
    WEAK = "weak"
    STRONG = "strong"


_STRONG = {
    "apikey", "authorization", "credential", "passphrase", "passwd", "password", "privatekey",
    "secret", "secretkey", "accesskey", "accesstoken", "authtoken", "pgpassword",
}  # fmt: skip
_WEAK = {"auth", "cookie", "creds", "jwt", "pass", "pw", "pwd", "sessionid", "token"}
_BEFORE_KEY = {
    "access", "account", "api", "app", "auth", "client", "encryption", "hmac", "license", "master",
    "private", "secret", "session", "signing", "ssh",
}  # fmt: skip
_BEFORE_TOKEN = {"access", "api", "auth", "bearer", "bot", "csrf", "id", "refresh", "session"}
# A name that ends in one of these describes a secret without holding it.
_ABOUT = {
    "algorithm", "at", "backend", "class", "count", "dir", "enabled", "endpoint", "error", "expire",
    "expiry", "field", "file", "filename", "format", "id", "in", "index", "kind", "label", "len",
    "length", "limit", "message", "method", "mode", "name", "path", "pattern", "policy", "prefix",
    "prompt", "required", "scheme", "size", "state", "status", "timeout", "ttl", "type", "uri", "url",
    "user", "username",
}  # fmt: skip
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_INDEXES = re.compile(r"(\[-?\d+\])+$")
_LAST_SEGMENT = re.compile(r"[\w -]+(?=\W*$)")
_NOT_SET = {"", "none", "null", "nil", "true", "false", "undefined"}


def _singular(word: str) -> str:
    return word if word.endswith("ss") or word in _WEAK | _ABOUT else word.removesuffix("s")


@lru_cache(maxsize=4096)
def hint(name: str) -> Hint:
    words = [_singular(word.lower()) for word in _WORD.findall(name)]
    if not words or words[-1] in _ABOUT:
        return Hint.NONE
    pairs = list(zip(["", *words], words, strict=False))
    if any(
        word in _STRONG
        or (word == "key" and before in _BEFORE_KEY)
        or (word == "token" and before in _BEFORE_TOKEN)
        for before, word in pairs
    ):
        return Hint.STRONG
    is_environment_key = name.isupper() and len(words) > 1 and words[-1] == "key"
    return Hint.WEAK if is_environment_key or _WEAK.intersection(words) else Hint.NONE


def path_hint(path: str) -> Hint:
    """The hint of the last named step of `config["db"].passwords[0]` or `os.getenv("API_KEY")`."""
    segment = _LAST_SEGMENT.search(_INDEXES.sub("", path[-200:]))
    return hint(segment.group()) if segment else Hint.NONE


def is_secret(name_hint: Hint, value: str) -> bool:
    if name_hint is Hint.NONE or value.lower() in _NOT_SET:
        return False
    if name_hint is Hint.STRONG:
        return True
    is_word = value.replace("_", "").isalpha() and len(value) <= 12
    is_path = value.startswith(("/", "~/", "./")) or value[1:3] == ":\\"
    return len(value) >= 6 and not is_word and not is_path and any(map(str.isalnum, value))

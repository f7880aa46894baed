"""Whether a name and its value together look like a secret."""

import re
from enum import Enum
from functools import lru_cache

from broker.redaction.values import looks_generated, looks_like_password


class Hint(Enum):
    NONE = "none"
    # `pwd` is as likely a folder as a password, so the value decides.
    WEAK = "weak"
    STRONG = "strong"
    # A lexer has tokens too, and a cache has keys, so only a machine-generated value counts.
    FAINT = "faint"


_STRONG = {
    "apikey", "authorization", "credential", "passphrase", "passwd", "password", "privatekey",
    "secret", "secretkey", "accesskey", "accesstoken", "authtoken", "pgpassword",
}  # fmt: skip
_WEAK = {"auth", "cookie", "creds", "jwt", "pass", "pw", "pwd", "sessionid", "token"}
_BEFORE_KEY = {
    "access", "account", "api", "app", "auth", "client", "encryption", "hmac", "license", "master",
    "private", "secret", "session", "signing", "ssh",
    "anthropic", "aws", "azure", "gcp", "mailgun", "openai", "sendgrid", "stripe", "twilio",
}  # fmt: skip
# These are the keys of tables and caches, or are meant to be seen.
_BEFORE_PLAIN_KEY = {
    "bucket", "cache", "dict", "foreign", "group", "hash", "idempotency", "item", "lookup", "map", "object",
    "partition", "primary", "pub", "public", "redis", "routing", "row", "sort", "unique",
}  # fmt: skip
_BEFORE_TOKEN = {"access", "api", "auth", "bearer", "bot", "csrf", "id", "refresh", "session"}
# A name that ends in one of these describes a secret without holding it.
_ABOUT = {
    "algorithm", "at", "backend", "class", "count", "dir", "enabled", "endpoint", "error", "expire",
    "expiry", "field", "file", "filename", "format", "id", "in", "index", "kind", "label", "len",
    "length", "limit", "message", "method", "mode", "name", "path", "pattern", "policy", "prefix",
    "prompt", "required", "scheme", "size", "state", "status", "timeout", "ttl", "type", "uri", "url",
    "user", "username", "usage", "host", "port", "database", "region", "email", "login", "domain", "model",
}  # fmt: skip
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAME = re.compile(r"[^\W\d][\w-]*")
_NOT_SET = {"", "none", "null", "nil", "true", "false", "undefined"}


def _singular(word: str) -> str:
    return word if word.endswith("ss") or word in _WEAK | _ABOUT else word.removesuffix("s")


def _words(name: str) -> list[str]:
    return [_singular(word.lower()) for word in _WORD.findall(name)]


@lru_cache(maxsize=4096)
def hint(name: str) -> Hint:
    words = _words(name)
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
    is_key = len(words) > 1 and words[-1] == "key"
    is_variable = name.isupper() and (is_key or "token" in words)  # an environment variable
    if is_variable or (_WEAK - {"token"}).intersection(words):
        return Hint.WEAK
    return Hint.FAINT if "token" in words or (is_key and words[-2] not in _BEFORE_PLAIN_KEY) else Hint.NONE


def member_hint(container: str, key: str | None) -> Hint:
    """Members of `secrets` or `api_keys` inherit a hint, but those of a `password_form` do not."""
    words = _words(container)
    if not words or words[-1] not in {"key", *_STRONG, *_WEAK} or _ABOUT.intersection(_words(key or "")[-1:]):
        return Hint.NONE
    return Hint.FAINT if hint(container) is Hint.WEAK else hint(container)


def describes_secret(word: str) -> bool:
    return word in _ABOUT


def path_names(path: str) -> list[str]:
    """The named steps of `config["db"].passwords[0]` or `os.getenv("API_KEY")`."""
    return _NAME.findall(path[-200:]) or [""]


def path_hint(path: str) -> Hint:
    *parents, name = path_names(path)
    if path.endswith("]") and path[-2:-1].isdigit():
        parents, name = [*parents, name], ""
    inherited = member_hint(parents[-1], name) if parents else Hint.NONE
    return inherited if hint(name) is Hint.NONE else hint(name)


def is_secret(name_hint: Hint, value: str) -> bool:
    if name_hint is Hint.NONE or value.lower() in _NOT_SET:
        return False
    if name_hint is Hint.STRONG:
        return True
    return looks_generated(value) or (name_hint is Hint.WEAK and looks_like_password(value))

"""Types for settings. A list or a table may also be given as comma-separated text."""

from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field
from pydantic_settings import NoDecode

T = TypeVar("T")
MIB = 1024 * 1024
GIB = 1024 * MIB
DAY = 24 * 3600


def split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def split_pairs(value: object) -> object:
    words = split_commas(value)
    return dict(word.partition("=")[::2] for word in words) if isinstance(words, list) else words


def split_address(address: str) -> tuple[str, int]:
    """Split an `Address`, whose host may be in brackets."""
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


CommaList = Annotated[list[T], NoDecode, BeforeValidator(split_commas)]
Pairs = Annotated[dict[str, T], NoDecode, BeforeValidator(split_pairs)]
Url = Annotated[str, Field(pattern=r"^https?://[^/\s]+")]
Address = Annotated[str, Field(pattern=r"^\S+:\d{1,5}$")]

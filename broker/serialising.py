"""Dataclasses to plain values and back, with pydantic.

Unknown fields are ignored and missing ones take their defaults, so releases can read what each other wrote.
"""

import json
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, GetPydanticSchema, PlainSerializer, TypeAdapter
from pydantic_core import core_schema

Json = dict[str, Any]
T = TypeVar("T")

# For a field that is left out of the JSON. Whoever loads it supplies that field.
Unsaved = Annotated[T, GetPydanticSchema(lambda *_: core_schema.any_schema()), Field(exclude=True)]


# For what an adapter sent. As text it can hold anything, at any depth.
RawJson = Annotated[
    Json, PlainSerializer(lambda value: json.dumps(value)), BeforeValidator(lambda text: json.loads(text))
]


def dump(value: object) -> Any:
    """Sets stay sets: JSON mode would spoil a key with a lone surrogate. A warning would quote values."""
    kind: Any = type(value)
    return adapter(kind).dump_python(value, warnings=False)


def load(kind: type[T], dumped: object) -> T:
    loaded: T = adapter(kind).validate_python(dumped)  # type: ignore[arg-type]
    return loaded


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)

"""Dataclasses to JSON values and back, with pydantic.

Unknown fields are ignored and missing ones take their defaults, so releases can read what each other wrote.
"""

from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, GetPydanticSchema, TypeAdapter
from pydantic_core import core_schema

Json = dict[str, Any]
T = TypeVar("T")

# For a field that is left out of the JSON. Whoever loads it supplies that field.
Unsaved = Annotated[T, GetPydanticSchema(lambda *_: core_schema.any_schema()), Field(exclude=True)]


def dump(value: object) -> Any:
    kind: Any = type(value)
    return _adapter(kind).dump_python(value, mode="json")


def load(kind: type[T], dumped: object) -> T:
    loaded: T = _adapter(kind).validate_python(dumped)  # type: ignore[arg-type]
    return loaded


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)

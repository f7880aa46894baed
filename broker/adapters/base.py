"""What the broker needs to know about a debug adapter."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Adapter:
    name: str
    # `launch` or `attach`, and its fixed arguments.
    start_request: str
    start_arguments: Mapping[str, object]
    # For each value of `exceptions`, the filters to set.
    exception_filters: Mapping[str, tuple[str, ...]]
    # The gate sends nothing else: an unexpected request can hang or kill an adapter.
    requests: frozenset[str]
    # Makes the program print its stacks even when the adapter cannot answer.
    stack_dump_signal: str

"""Takes the recorder's busiest functions from image/speedups, if that is built and fits the interpreter."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_speedups = None
# A build that has no GIL cannot load it.
if sys.version_info >= (3, 11) and "t" not in getattr(sys, "abiflags", ""):
    with suppress(ImportError):
        _speedups = importlib.import_module(".speedups", __package__)


def compiled(function: F) -> F:
    """The function of the same name in C, if there is C. It takes no keywords."""
    return getattr(_speedups, function.__name__) if _speedups else function

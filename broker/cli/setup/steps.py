"""The steps of a `setup` run, planned before anything is written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from broker.cli.setup.backups import Backups
from broker.errors import BrokerError


@dataclass(frozen=True)
class Step:
    subject: str
    path: Path
    summary: str
    # None if there is nothing to change.
    apply: Callable[[Backups], None] | None = None
    detail: str = ""
    has_failed: bool = False
    # What the user must do, once it has been applied.
    advice: tuple[str, ...] = ()
    needs_restart: bool = False


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)

    def add(self, step: Step) -> None:
        self.steps.append(step)

    @contextmanager
    def attempt(self, subject: str, path: Path) -> Iterator[None]:
        """Record a failure as a step, so that the other steps still run."""
        try:
            yield
        except (BrokerError, OSError) as error:
            self.add(Step(subject, path, "left alone", detail=explain(error), has_failed=True))


def explain(error: BrokerError | OSError) -> str:
    if isinstance(error, BrokerError):
        return str(error)
    place = f": {error.filename}" if error.filename else ""
    return f"{error.strerror or error}{place}. Check that path and its permissions, and run this again."


def shown(path: Path) -> str:
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)

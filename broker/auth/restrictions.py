"""A token's restrictions besides its role: expiry, workspaces and strict inspection."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

from broker.errors import InvalidRequest

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_MOST_PATTERNS = 100
_LONGEST_PATTERN = 300


@dataclass(frozen=True)
class Restrictions:
    expires: datetime | None = None
    # Patterns for the names of workspaces. None allows all.
    workspaces: tuple[str, ...] | None = None
    is_strict: bool = False

    def check(self) -> None:
        if self.expires and self.expires <= datetime.now(UTC):
            raise InvalidRequest("That expiry has passed. Give a later one, such as 30d.")
        if self.workspaces is not None and (
            len(self.workspaces) > _MOST_PATTERNS
            or not all(
                0 < len(workspace) <= _LONGEST_PATTERN and workspace.isprintable()
                for workspace in self.workspaces
            )
        ):
            raise InvalidRequest(
                f"A token takes up to {_MOST_PATTERNS} workspaces, each a name or a pattern such as shop-*, "
                f"of 1 to {_LONGEST_PATTERN} characters."
            )

    def described(self) -> dict[str, object]:
        """Return the limits that are set, for the audit log."""
        limits = {
            "expires": self.expires and self.expires.isoformat(timespec="seconds").replace("+00:00", "Z"),
            "workspaces": None if self.workspaces is None else list(self.workspaces),
            "inspection": "strict" if self.is_strict else None,
        }
        return {name: value for name, value in limits.items() if value is not None}

    def exceeded_by(self, other: "Restrictions") -> str | None:
        """Describe how `other` allows more than these restrictions, or return None if it does not."""
        if self.is_strict and not other.is_strict:
            return "is not strict"
        if self.workspaces is not None and not all(
            any(_covers(ours, theirs) for ours in self.workspaces)
            for theirs in (("*",) if other.workspaces is None else other.workspaces)
        ):
            return f"is for workspaces beyond {', '.join(self.workspaces) or '(none)'}"
        if self.expires and (other.expires is None or other.expires > self.expires):
            return f"lasts beyond {self.expires:%Y-%m-%d %H:%M:%S} UTC"
        return None


def parse_moment(text: str, direction: int) -> datetime:
    """A date or time, or a duration from now: ahead if `direction` is 1, and ago if it is -1."""
    if found := re.fullmatch(r"([0-9]+)([smhdw])", text):
        return datetime.now(UTC) + direction * timedelta(**{_UNITS[found[2]]: int(found[1])})
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_expiry(text: str) -> datetime:
    try:
        return parse_moment(text, 1)
    except (ValueError, OverflowError):
        raise InvalidRequest(
            "An expiry is a duration such as 90m, 12h or 30d, "
            "or a date or time such as 2030-06-01 or 2030-06-01T12:00Z."
        ) from None


def _covers(wide: str, narrow: str) -> bool:
    """Return False when in doubt. Matching one pattern against another would let `a?` cover `a*`."""
    if _is_literal(narrow):
        return fnmatchcase(narrow, wide)
    stem = wide.removesuffix("*")
    return narrow == wide or (stem != wide and _is_literal(stem) and narrow.startswith(stem))


def _is_literal(pattern: str) -> bool:
    return not set(pattern) & set("*?[")

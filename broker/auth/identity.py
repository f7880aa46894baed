"""Callers and their roles."""

from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase

from broker.errors import Forbidden


class Role(StrEnum):
    """In rising order: each may do all that the one before it may."""

    OBSERVER = "observer"
    DEVELOPER = "developer"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    # Whether a value is shown only when it is asked for by name.
    is_strict: bool = False
    # Patterns for the names of the workspaces that the caller may use. None allows all.
    workspaces: tuple[str, ...] | None = None
    # Set for a call from a console page or an editor that follows the session. Audit records show it.
    is_onlooking: bool = False
    # Set when the broker acts for the caller, as when it tests a condition. Audit records show it.
    is_automatic: bool = False

    @property
    def automatic(self) -> "Caller":
        return replace(self, is_automatic=True)

    def may_use(self, workspace: str) -> bool:
        return self.workspaces is None or any(
            fnmatchcase(workspace, candidate) for candidate in self.workspaces
        )

    def require_workspace(self, workspace: str) -> None:
        if not self.may_use(workspace):
            raise Forbidden(
                f"Your token is for the workspaces {', '.join(self.workspaces or ()) or '(none)'}, "
                f"and not for {workspace}. Ask the broker's admin for another."
            )

    def require(self, role: Role, action: str) -> None:
        ranks = list(Role)
        if ranks.index(self.role) < ranks.index(role):
            raise Forbidden(
                f"{action} needs the {role} role, and {self.name} has {self.role}. "
                f"Ask for a token made with `debug-broker token create NAME --role {role}`."
            )

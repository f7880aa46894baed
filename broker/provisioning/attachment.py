"""What a caller asked to attach to."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["address", "container", "pod", "pid", "core_file"]


@dataclass(frozen=True)
class Attachment:
    kind: Kind
    # The value of the argument that `kind` names.
    name: str
    pid: int | None = None
    program: str | None = None
    # Identifies the server or container, whichever of its names the caller used.
    identity: str = ""

    def __str__(self) -> str:
        within = f" pid {self.pid}" if self.pid and self.kind != "pid" else ""
        return f"{self.kind} {self.name}{within}"

    def overlaps(self, other: "Attachment") -> bool:
        """Whether the two attachments may refer to the same process."""
        is_apart = self.pid and other.pid and self.pid != other.pid and self.kind != "pod"
        return (self.kind, self.identity) == (other.kind, other.identity) and not is_apart

    @property
    def files(self) -> list[str]:
        """The files to copy into the sandbox even if an ignore file excludes them."""
        if self.kind == "core_file":
            return [self.name, self.program or ""]
        return [self.program] if self.program and self.kind == "address" else []

"""A reply under construction, which knows how much room is left."""

from collections.abc import Callable, Sequence

# Replaces the tool names in one of the broker's messages with those of the caller's dialect.
Advise = Callable[[str], str]

# This much room is reserved for the line that says what was cut.
_MARK_BYTES = 180


def size(text: str) -> int:
    return len(text.encode()) + 1


def clip(text: str, room: int, mark: str = "…") -> str:
    encoded = text.encode()
    return (
        text if len(encoded) <= room else encoded[: max(room - size(mark), 0)].decode(errors="ignore") + mark
    )


def indent(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


class Page:
    def __init__(self, limit: int, advise: Advise = str) -> None:
        self.limit = limit
        self.advise = advise
        self._lines: list[str] = []
        self._used = 0

    @property
    def room(self) -> int:
        return self.limit - self._used

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._used += size(line)

    def hint(self, line: str) -> None:
        """Add a line that the broker wrote, with its tool names reworded for the caller's dialect."""
        self.add(self.advise(line))

    def add_some(self, lines: Sequence[str], cut: Callable[[int], str], share: float = 1) -> int:
        """Add the lines that fit `share` of the page. `cut` takes their count and describes the rest."""
        room = min(self.room, int(self.limit * share)) - _MARK_BYTES
        for shown, line in enumerate(lines):
            line = clip(line, room) if shown == 0 else line
            room -= size(line)
            if room < -1:
                self.hint(cut(shown))
                return shown
            self.add(line)
        return len(lines)

    def text(self) -> str:
        return clip("\n".join(self._lines), self.limit, "\n[cut at the reply limit; ask for less]")

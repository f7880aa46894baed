"""A session's recent actions, kept to inform its other users. The audit log is the permanent record."""

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

from broker.redaction.redactor import CUT, Redactor

Effect = Literal["moves", "changes_values"]

_MOST_KEPT = 50
_LONGEST_TEXT = 200


@dataclass(frozen=True)
class Party:
    """A person and their agent may share a token, so a name alone does not tell them apart."""

    user: str
    in_editor: bool

    def __str__(self) -> str:
        return f"{self.user}, in an editor," if self.in_editor else self.user


@dataclass(frozen=True)
class Action:
    # Numbers keep increasing, even after another broker takes the session over.
    number: int
    by: Party
    text: str
    effect: Effect | None


class ActivityLog:
    def __init__(self, owner: str, redactor: Redactor) -> None:
        self.last = self.last_change_of_values = 0
        self._redactor = redactor
        self._kept: deque[Action] = deque(maxlen=_MOST_KEPT)
        self._seen = {Party(owner, in_editor=False): 0}

    def add(self, by: Party, text: str, effect: Effect | None) -> None:
        self.last = max(self.last + 1, time.time_ns() // 1000)
        if effect == "changes_values":
            self.last_change_of_values = self.last
        self._kept.append(Action(self.last, by, text, effect))

    def of_others(self, party: Party, after: int) -> tuple[Action, ...]:
        if after >= self.last:
            return ()
        return tuple(
            self._shown(action) for action in self._kept if action.number > after and action.by != party
        )

    def take_new(self, party: Party) -> tuple[Action, ...]:
        """Returns others' actions since this party last asked. A guest gets none on their first call."""
        after, self._seen[party] = self._seen.get(party, self.last), self.last
        return self.of_others(party, after)

    def _shown(self, action: Action) -> Action:
        """Masks the text before truncating it, since half a secret would not be recognised."""
        text = " ".join(self._redactor.mask(action.text, code=True).split())
        return replace(action, text=text[:_LONGEST_TEXT] + (CUT if len(text) > _LONGEST_TEXT else ""))

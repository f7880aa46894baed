"""The `Dialect` type, and the tool handlers that dialects share."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import Field

from broker.api.text.page import Advise
from broker.api.text.replies import render
from broker.replies import Report
from broker.tools import current_session, requests, starting
from broker.tools.call import Call
from broker.tools.registry import TOOLS, Tools
from broker.tools.requests import Action, Request

# A tool name inside quotes or a path is the user's own text, and must not match.
_BEFORE, _AFTER = r"""(?<![\w'"`/.])""", r"""(?![\w'"`/(]|\.\w)"""
_ARGUMENTS = r"(?: \w+=(?:\[.*?\]|\w+))*"


@dataclass(frozen=True)
class Dialect:
    # The native dialect has no name.
    name: str | None
    tools: Tools
    instructions: str
    # Maps each phrase that names a native tool to this dialect's wording.
    phrases: Mapping[str, str] = field(default_factory=dict)
    render: Callable[[object, int, Advise], str] = render
    is_strict: bool = False

    @property
    def path(self) -> str:
        return f"/mcp/{self.name}" if self.name else "/mcp"

    def advise(self, text: str) -> str:
        """Reword tool names for this dialect. A tool that it lacks is marked as being at /mcp."""

        def reword(found: re.Match[str]) -> str:
            return self.phrases.get(found[0], f"{found[0]} (at /mcp)")

        return self._foreign.sub(reword, text) if self.name else text

    @cached_property
    def _foreign(self) -> re.Pattern[str]:
        lacking = [name for name in TOOLS if "_" in name and name not in self.tools]
        phrases = "|".join(map(re.escape, sorted({*self.phrases, *lacking}, key=len, reverse=True)))
        return re.compile(f"{_BEFORE}(?:{phrases}){_ARGUMENTS}{_AFTER}")


class Expression(Request):
    expression: str = Field(min_length=1)

    def code(self) -> list[str]:
        return [self.expression]


def resumer(action: Action, stop_seconds: float = 0) -> Callable[[Call, Request], Awaitable[Report]]:
    async def move(call: Call, _: Request) -> Report:
        await current_session.enter(call, stop_seconds=stop_seconds)
        return await current_session.resume(call, requests.Resume(action=action))

    return move


async def stop(call: Call, _: Request) -> Report | str:
    """Having no session is not an error, as in the original servers: scripts often end with a spare stop."""
    if not (sessions := current_session.sessions(call)):
        return "There was no debug session to stop."
    call.enter(sessions[-1])
    return await starting.stop(call, requests.SessionRequest())

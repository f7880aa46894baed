"""A session's entries in the audit log, with its secrets masked."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from broker.audit.chain import Entry, Outcome
from broker.audit.log import AuditLog
from broker.auth.identity import Caller, Role
from broker.errors import BrokerError
from broker.redaction.redactor import Redactor


class Trail:
    def __init__(self, audit: AuditLog, session: str | None, redactor: Redactor) -> None:
        self._audit = audit
        self._session = session
        self.redactor = redactor

    async def announce(self, caller: Caller, action: str, expression: str | None, **detail: Any) -> int:
        """Commit a record of an action before it runs. If this raises, the action must not run."""
        return await self._audit.commit(self._entry(caller, action, "sent", expression, detail))

    def conclude(
        self, caller: Caller, announced: int, outcome: Outcome, result: str | None = None, **detail: Any
    ) -> None:
        """Queue the outcome for the next batch. Only a result's size and keyed digest are kept."""
        entry = self._entry(caller, "outcome", outcome, None, {"of": announced, **detail})
        if result is not None:
            kept = {"size": len(result), "digest": self._audit.digest(result)}
            entry = replace(entry, detail={**entry.detail, **kept})
        self._audit.record(entry)

    @asynccontextmanager
    async def attempt(
        self, caller: Caller, action: str, expression: str | None, payload: str | None = None, **detail: Any
    ) -> AsyncIterator[None]:
        """Audit the block's start and outcome. `payload` may be secret, so only size and digest are kept."""
        announced = await self.announce(caller, action, expression, **detail)
        outcome: Outcome = "error"
        try:
            yield
            outcome = "ok"
        finally:
            self.conclude(caller, announced, outcome, payload)

    def note(self, caller: Caller, action: str, outcome: Outcome = "sent", **detail: Any) -> None:
        """Queue a record for the next batch. This is for actions that run none of the caller's code."""
        self._audit.require_room()
        self._audit.record(self._entry(caller, action, outcome, None, detail))

    async def refusal(self, caller: Caller, action: str, expression: str | None, code: str) -> None:
        if self._audit.has_room():
            await self._audit.record_now(self._entry(caller, action, "refused", expression, {"why": code}))

    @asynccontextmanager
    async def authorized(
        self, caller: Caller, action: str, role: Role = Role.OBSERVER
    ) -> AsyncIterator[None]:
        """Require the role, and audit a refusal: of the role, or of anything in the block."""
        try:
            caller.require(role, action)
            yield
        except BrokerError as error:
            await self.refusal(caller, action, None, error.code)
            raise

    async def ending(self, user: str | None, reason: str) -> None:
        """Never refused: stopping a session always works."""
        await self._audit.record_now(Entry(user, self._session, "stop", "ok", detail={"why": reason}))

    def _entry(
        self, caller: Caller, action: str, outcome: Outcome, expression: str | None, detail: dict[str, Any]
    ) -> Entry:
        if expression:
            self.redactor.notice_code(expression)
        masked = {key: self._masked(value) for key, value in detail.items()}
        marks = {"onlooking": caller.is_onlooking, "automatic": caller.is_automatic}
        masked |= {name: True for name, is_set in marks.items() if is_set}
        expression = expression and self.redactor.mask(expression, code=True)
        return Entry(caller.name, self._session, action, outcome, expression, masked)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return self.redactor.mask(value) if isinstance(value, str) else value

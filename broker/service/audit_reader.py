"""Reads the audit log for a caller. The reads are themselves audited."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from broker.audit.chain import Head, Outcome, Record, Verdict
from broker.audit.formats import FORMATS
from broker.audit.search import Export, Page, Query, Search, batches, parse_query, search
from broker.auth.identity import Caller, Role
from broker.redaction.redactor import Redactor
from broker.service.broker import Broker


class Auditing:
    def __init__(self, broker: Broker, caller: Caller) -> None:
        self._database = broker.installation.database
        self._chain = broker.installation.chain
        self._audit = broker.facilities.audit
        self._trail = broker.trail()
        self._caller = caller

    async def search(self, given: Mapping[str, object]) -> Page:
        """`given` has the fields of `Search`."""
        async with self._trail.authorized(self._caller, "audit_search"):
            query = parse_query(Search, given)
            page = await asyncio.to_thread(search, self._database, query, self._caller)
            self._trail.note(
                self._caller, "audit_search", "ok", records=len(page.records), query=_masked(query)
            )
        return page

    @asynccontextmanager
    async def export(self, given: Mapping[str, object]) -> AsyncIterator[tuple[str, AsyncIterator[bytes]]]:
        """Yields the format's name, and the file in chunks. `given` has the fields of `Export`."""
        async with self._trail.authorized(self._caller, "audit_export"):
            query = parse_query(Export, given)
            announced = await self._trail.announce(self._caller, "audit_export", None, query=_masked(query))
        format = FORMATS[query.format]
        outcome: Outcome = "error"
        count = 0

        def encode_next(source: Iterator[list[Record]]) -> tuple[int, bytes]:
            batch = next(source, [])
            return len(batch), format.encode(batch)

        async def pieces() -> AsyncIterator[bytes]:
            nonlocal outcome, count
            yield format.opening
            source = batches(self._database, query, self._caller)
            while (piece := await asyncio.to_thread(encode_next, source))[0]:
                count += piece[0]
                yield piece[1]
            outcome = "ok"

        try:
            yield query.format, pieces()
        finally:
            self._trail.conclude(self._caller, announced, outcome, records=count)

    async def head(self) -> Head:
        async with self._trail.authorized(self._caller, "audit_head", Role.ADMIN):
            return await asyncio.to_thread(self._chain.head)

    async def verify(self, saved: Sequence[str] = ()) -> Verdict:
        async with self._trail.authorized(self._caller, "audit_verify", Role.ADMIN):
            heads = [Head.parse(head) for head in saved]
            async with self._audit.verifying:
                verdict = await asyncio.to_thread(self._chain.verify, heads)
            outcome: Outcome = "error" if verdict.problem else "ok"
            self._trail.note(self._caller, "audit_verify", outcome, records=verdict.records)
        return verdict


def _masked(query: Query) -> dict[str, Any]:
    """The query as the audit log keeps it."""
    fields, mask = query.model_dump(exclude_defaults=True), Redactor().mask
    return {name: mask(value) if isinstance(value, str) else value for name, value in fields.items()}

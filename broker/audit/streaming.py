"""Copies audit records to the structured log: in order, and each at least once. Its calls block.

It reads the database, so it also sends what the command line wrote, or a broker that died.
"""

import logging

import structlog
from sqlalchemy import delete, insert, select

from broker.audit.chain import Broken, Chain, Head, as_record
from broker.store.database import Database
from broker.store.schema import audit, audit_streamed

log = structlog.get_logger(__name__)

_AT_ONCE = 500
_READ_POSITION = select(audit_streamed.c.seq, audit_streamed.c.hash, audit_streamed.c.seal)


class Stream:
    def __init__(self, database: Database, chain: Chain) -> None:
        self._database = database
        self._chain = chain
        # BROKER_LOG_LEVEL must not drop records that then count as sent.
        logging.getLogger(__name__).setLevel(logging.INFO)

    def position(self) -> Head:
        """Return the last record that was sent or pruned. If that was forged, everything is sent again."""
        with self._database.reading() as connection:
            sent = self._chain.unseal(connection.execute(_READ_POSITION).all(), "streamed")
            if sent and sent.hash == connection.scalar(select(audit.c.hash).where(audit.c.seq == sent.seq)):
                return sent
            try:
                return self._chain.start(connection)
            except Broken:
                return Head(0, "")

    def send_some(self) -> bool:
        """Send one batch, and return whether more records may be waiting."""
        # A row past the sealed head was not written by the broker, and must not advance the position.
        end = self._chain.head()
        if self.position().seq >= end.seq:
            return False
        with self._database.exclusive("audit stream"):
            unsent = audit.c.seq.between(self.position().seq + 1, end.seq)
            rows = self._database.rows(select(audit).where(unsent).order_by(audit.c.seq).limit(_AT_ONCE))
            if not rows:
                return False
            for row in rows:
                log.info("audit record", record=as_record(row))
            last = Head(rows[-1].seq, rows[-1].hash)
            sealed = insert(audit_streamed).values(**vars(last), seal=self._chain.seal(last, "streamed"))
            self._database.write(delete(audit_streamed), sealed)
        return len(rows) == _AT_ONCE

"""The brokers that share a database. Each increments a heartbeat counter, so no clocks are compared."""

from dataclasses import dataclass

from sqlalchemy import delete, insert, select, update

from broker.store.database import Database
from broker.store.schema import replicas


@dataclass(frozen=True)
class Replica:
    address: str | None
    beats: int


class ReplicaRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def beat(self, id: str, address: str | None) -> None:
        with self._database.writing() as connection:
            counting = update(replicas).where(replicas.c.id == id).values(beats=replicas.c.beats + 1)
            if not connection.execute(counting).rowcount:
                connection.execute(insert(replicas), {"id": id, "url": address, "beats": 0})

    def remove(self, id: str) -> None:
        self._database.write(delete(replicas).filter_by(id=id))

    def all(self) -> dict[str, Replica]:
        return {row.id: Replica(row.url, row.beats) for row in self._database.rows(select(replicas))}

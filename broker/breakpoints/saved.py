"""Breakpoints that a user saves for a workspace, with or without a session. All calls do blocking I/O."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection, delete, insert, select

from broker.auth.keys import Keys
from broker.breakpoints.spec import BreakpointSpec
from broker.errors import LimitExceeded
from broker.serialising import load
from broker.store.database import Database
from broker.store.schema import saved_breakpoints as table

ID_PREFIX = "bp-"
_MOST_IN_A_LIST = 200
_MOST_A_USER = 2000


@dataclass(frozen=True)
class Saved:
    workspace: str
    # A workspace has one list with no name, and may have others, each for one program.
    list: str
    spec: BreakpointSpec

    @property
    def number(self) -> int:
        return int((self.spec.id or "0").removeprefix(ID_PREFIX))

    @property
    def place(self) -> tuple[object, ...]:
        """A line holds one breakpoint that stops, and one that logs."""
        return self.workspace, self.list, self.spec.file, self.spec.line, bool(self.spec.log)


class SavedBreakpoints:
    def __init__(self, database: Database, keys: Keys) -> None:
        self._database = database
        # Rows are encrypted, since a condition may quote a secret.
        self._sealer = keys.sealer("saved breakpoints")

    def of(self, owner: str) -> list[Saved]:
        with self._database.reading() as connection:
            return self._read(connection, owner)

    def change(
        self, owner: str, put: Sequence[Saved], drop: Callable[[Saved], bool] = lambda _: False
    ) -> tuple[list[Saved], list[Saved]]:
        """Returns the breakpoints saved, with ids, and those dropped. One at the same place keeps its id."""
        with self._database.writing() as connection:
            before = {entry.place: entry for entry in self._read(connection, owner)}
            last = max((entry.number for entry in before.values()), default=0)
            written = {}
            for place, value in {entry.place: entry for entry in put}.items():
                last += place not in before
                id = before[place].spec.id if place in before else f"{ID_PREFIX}{last}"
                written[place] = replace(value, spec=replace(value.spec, id=id))
            dropped = {
                place: entry for place, entry in before.items() if place not in written and drop(entry)
            }
            _check_room([entry for place, entry in (before | written).items() if place not in dropped], put)
            numbers = [entry.number for entry in (written | dropped).values()]
            connection.execute(delete(table).where(table.c.owner == owner, table.c.number.in_(numbers)))
            for entry in written.values():
                sealed = self._sealer.seal(asdict(entry.spec), f"{owner} {entry.number}")
                row = {"workspace": entry.workspace, "list": entry.list, "sealed": sealed}
                connection.execute(insert(table), {"owner": owner, "number": entry.number, **row})
        return list(written.values()), list(dropped.values())

    def _read(self, connection: Connection, owner: str) -> list[Saved]:
        rows = connection.execute(select(table).where(table.c.owner == owner).order_by(table.c.number))
        return [
            Saved(
                row.workspace,
                row.list,
                load(BreakpointSpec, self._sealer.unseal(row.sealed, f"{owner} {row.number}")),
            )
            for row in rows
        ]


def _check_room(kept: list[Saved], put: Sequence[Saved]) -> None:
    lists = [(entry.workspace, entry.list) for entry in kept]
    is_full = any(
        lists.count(key) > _MOST_IN_A_LIST for key in {(entry.workspace, entry.list) for entry in put}
    )
    if is_full or len(kept) > _MOST_A_USER:
        raise LimitExceeded(
            f"You may save {_MOST_IN_A_LIST} breakpoints for a program, and {_MOST_A_USER} in all. "
            "Remove some first."
        )

"""Moves a database from one key to another. Its calls block.

What is encrypted is encrypted again. The audit log is not rewritten, so that saved heads and exported copies
still match: the old key is kept, under the new one, to verify the records that it signed.
"""

import time
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from broker.audit.chain import Chain, Entry
from broker.auth.keys import Keys, Purpose
from broker.errors import WrongState
from broker.settings import Settings
from broker.store import schema
from broker.store.database import Database
from broker.store.folder import DataFolder
from broker.store.replicas import ReplicaRecords

# Each table's `sealed` column is bound to these columns, joined by a space.
_SEALED: dict[Table, tuple[Purpose, tuple[str, ...]]] = {
    schema.git_credentials: ("git credentials", ("owner", "origin")),
    schema.saved_breakpoints: ("saved breakpoints", ("owner", "number")),
    schema.sessions: ("sessions", ("id",)),
    schema.retired_keys: ("retired keys", ("last_seq",)),
}
_MARKERS = {schema.audit_head: "head", schema.audit_start: "start", schema.audit_streamed: "streamed"}


def with_retired(database: Database, keys: Keys) -> Keys:
    """One that does not open is left out, and the records that it signed then fail to verify."""
    table, sealer, retired = schema.retired_keys, keys.sealer("retired keys"), []
    for last_seq, sealed in database.rows(
        select(table.c.last_seq, table.c.sealed).order_by(table.c.last_seq)
    ):
        with suppress(ValueError):
            retired.append((last_seq, Keys(bytes.fromhex(sealer.unseal(sealed, str(last_seq))))))
    return replace(keys, retired=tuple(retired))


def require_stopped(database: Database, folder: DataFolder, settings: Settings) -> None:
    """A broker that went on with the old key would break the audit log."""
    replicas = ReplicaRecords(database)
    if before := replicas.all():  # a killed replica leaves its row, which then never changes
        time.sleep(settings.lease_seconds)
    if folder.is_served() or any(before.get(id) != replica for id, replica in replicas.all().items()):
        raise WrongState("A broker is running with the old key. Stop every broker, and then try again.")


def rotate(database: Database, old: Keys, new: Keys) -> None:
    old_chain, new_chain = Chain(database, old), Chain(database, new)
    with database.writing() as connection:
        for table, (purpose, columns) in _SEALED.items():
            _seal_again(connection, table, purpose, columns, old, new)
        last_seq = connection.scalar(select(func.max(schema.audit.c.seq))) or 0
        for table, kind in _MARKERS.items():
            # A damaged marker stays as it is, so that a rotation hides nothing.
            if head := old_chain.unseal(
                connection.execute(select(*table.c["seq", "hash", "seal"])).all(), kind
            ):
                connection.execute(update(table).values(seal=new_chain.seal(head, kind)))
                last_seq = max(last_seq, head.seq)
        if not connection.scalar(select(func.count()).where(schema.retired_keys.c.last_seq == last_seq)):
            sealed = new.sealer("retired keys").seal(old.root.hex(), str(last_seq))
            connection.execute(insert(schema.retired_keys).values(last_seq=last_seq, sealed=sealed))
        # Whoever had the old key could have forged one.
        connection.execute(delete(schema.sign_ins))
        connection.execute(delete(schema.replicas))
        connection.execute(update(schema.key_mark).values(mark=new.mark))
    new_chain.append([Entry(None, None, "key_rotate", "ok")])


def _seal_again(
    connection: Connection, table: Table, purpose: Purpose, columns: tuple[str, ...], old: Keys, new: Keys
) -> None:
    for row in connection.execute(select(table).where(table.c.sealed.is_not(None))).mappings().all():
        identity = {column: row[column] for column in columns}
        place = " ".join(map(str, identity.values()))
        with suppress(ValueError):  # it did not open before either
            sealed = new.sealer(purpose).seal(old.sealer(purpose).unseal(row["sealed"], place), place)
            connection.execute(update(table).filter_by(**identity).values(sealed=sealed))

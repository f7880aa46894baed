"""The tables. Change one only together with a migration."""

from datetime import UTC, datetime

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()

# One row: a fingerprint of the key that this database is used with.
key_mark = Table("key_mark", metadata, Column("mark", String(64), primary_key=True))

# Each key that was rotated out, sealed with the present one, and the last audit record that it signed.
retired_keys = Table(
    "retired_keys",
    metadata,
    Column("last_seq", BigInteger, primary_key=True, autoincrement=False),
    Column("sealed", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("name", String(64), nullable=False, index=True),
    Column("role", String(16), nullable=False),
    Column("created", String(32), nullable=False),
    Column("revoked", String(32)),
    Column("expires", String(32)),
    # A JSON list of patterns. NULL allows every workspace.
    Column("workspaces", Text),
    Column("inspection", String(16)),
)

# A browser's sign-in to the console, or a one-time link to one.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("owner", String(64), nullable=False, index=True),
    Column("expires", String(32), nullable=False),
    Column("sealed", Text, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(64), nullable=False),
    Column("workspace", Text, nullable=False),
    Column("created", String(32), nullable=False),
    Column("ended", String(32), index=True),
    Column("end_reason", Text),
    # The encrypted state that another broker needs to take the session over. After its end, its guests.
    Column("sealed", Text),
    Column("sandbox", String(64)),
    # The session's lease: the replica that holds it, and an epoch that rises at each takeover.
    Column("replica", String(64)),
    Column("epoch", BigInteger),
)

# The brokers that are serving. One whose `beats` stop rising has lost its leases.
replicas = Table(
    "replicas",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("url", Text),
    Column("beats", BigInteger, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(64), nullable=False),
    Column("name", Text, nullable=False),
    Column("root", Text),
    Column("revision", String(64)),
    Column("proposed", String(64)),
    Column("bytes", BigInteger, nullable=False),
    Column("used", String(32), nullable=False),
    UniqueConstraint("owner", "name", name="one_upload_a_name"),
)

# The revisions that each replica's runs may still copy.
upload_pins = Table(
    "upload_pins",
    metadata,
    Column("upload", String(32), primary_key=True),
    Column("revision", String(64), primary_key=True),
    Column("holder", String(32), primary_key=True),
    Column("until", String(32), nullable=False),
)

# These two tables are empty on SQLite, where blobs are files. A nameless blob is deleted and awaits a sweep.
blobs = Table(
    "blobs",
    metadata,
    Column("id", String(32), primary_key=True),
    # The blob's bucket.
    Column("shelf", Text, nullable=False),
    Column("name", Text),
    Column("size", BigInteger, nullable=False),
    Column("used", Double, nullable=False),
    UniqueConstraint("shelf", "name", name="one_blob_a_name"),
)

blob_chunks = Table(
    "blob_chunks",
    metadata,
    Column("blob", String(32), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)

git_credentials = Table(
    "git_credentials",
    metadata,
    Column("owner", String(64), primary_key=True),
    Column("origin", String(300), primary_key=True),
    Column("sealed", Text, nullable=False),
)

recordings = Table(
    "recordings",
    metadata,
    Column("session", String(32), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("owner", String(64), nullable=False, index=True),
    Column("created", String(32), nullable=False),
    # 0 until its blob is stored.
    Column("bytes", BigInteger, nullable=False),
)

saved_breakpoints = Table(
    "saved_breakpoints",
    metadata,
    Column("owner", String(64), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("workspace", Text, nullable=False),
    Column("list", Text, nullable=False),
    Column("sealed", Text, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    Column("time", String(32), nullable=False),
    Column("user", String(64)),
    Column("session", String(32)),
    Column("action", String(64), nullable=False),
    Column("expression", Text),
    Column("outcome", String(16), nullable=False),
    Column("detail", Text, nullable=False),
    Column("hash", String(64), nullable=False),
    Index("ix_audit_session_seq", "session", "seq"),
    Index("ix_audit_user_seq", "user", "seq"),
    Index("ix_audit_time_seq", "time", "seq"),
)

# One row, once records have been copied to the structured log: the last of those, sealed.
audit_streamed = Table(
    "audit_streamed",
    metadata,
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("hash", String(64), nullable=False),
    Column("seal", String(64), nullable=False),
)


def _audit_marker(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("seq", BigInteger, nullable=False),
        Column("hash", String(64), nullable=False),
        Column("seal", String(64), nullable=False),
    )


# One row, once records have been pruned: the last of those, sealed. The chain goes on from it.
audit_start = _audit_marker("audit_start")
# One row: where the chain ends, sealed, so that deleting the last records shows too.
audit_head = _audit_marker("audit_head")


def timestamp(moment: datetime | None = None) -> str:
    """Times are stored as text, so that the audit chain hashes the same bytes on every database."""
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")

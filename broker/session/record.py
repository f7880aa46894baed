"""A session as its row in the database holds it: enough to start it again, even if its sandbox is gone."""

import asyncio
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from broker import languages
from broker.auth.identity import Caller
from broker.provisioning.attachment import Attachment
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Launch
from broker.serialising import Json, dump, load
from broker.session.attach.session import session_for
from broker.session.session import Client, History, Session
from broker.store.sessions import TakenSession
from broker.workspaces.catalog import Catalog, locator


@dataclass(frozen=True, kw_only=True)
class SessionRecord(History):
    """Later releases read it, so a field may only be added, and with a default."""

    owner: Caller
    client: Client
    # The `Launch` as JSON, without the three fields that follow.
    launch: Json
    workspace: tuple[Any, ...]
    language: str | None
    attachment: Attachment | None = None
    guests: list[str]
    saved_list: str | None


def record_of(session: Session) -> Json:
    launch = session.run.launch
    record = SessionRecord(
        **vars(session.history),
        owner=session.owner,
        client=session.client,
        launch=dump(launch),
        workspace=tuple(locator(launch.workspace)),
        language=launch.language.name if launch.language else None,
        attachment=launch.attachment,
        guests=sorted(session.guests),
        saved_list=session.saved_list,
    )
    dumped: Json = dump(record)
    return dumped


async def session_of(taken: TakenSession, dumped: Json, catalog: Catalog, facilities: Facilities) -> Session:
    record, lease = load(SessionRecord, dumped), taken.lease
    workspace = await asyncio.to_thread(catalog.find_again, record.owner, *record.workspace)
    language = languages.named(record.language) if record.language else None
    found = {"workspace": workspace, "language": language, "attachment": record.attachment}
    launch = load(Launch, record.launch | found)
    session = session_for(lease.session, record.owner, record.client, launch, facilities, record)
    session.guests, session.saved_list = set(record.guests), record.saved_list
    age = datetime.now(UTC) - datetime.fromisoformat(taken.created)
    session.created = time.monotonic() - age.total_seconds()
    session.adopt(lease.sandbox, lease.epoch)
    return session

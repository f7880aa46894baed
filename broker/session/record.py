"""A session as its row in the database holds it: enough to start it again, even if its sandbox is gone."""

import time
from dataclasses import fields
from datetime import UTC, datetime

from broker import languages
from broker.auth.identity import Caller
from broker.plain import Plain, rebuilt
from broker.provisioning.attachment import Attachment
from broker.provisioning.facilities import Facilities
from broker.provisioning.launch import Launch
from broker.session.attach.session import session_for
from broker.session.session import Client, Session
from broker.store.sessions import Handed
from broker.workspaces.catalog import Catalog, locator

_AS_THEY_ARE = [
    each.name for each in fields(Launch) if each.name not in ("workspace", "language", "attachment")
]


def remember(session: Session) -> Plain:
    launch = session.run.launch
    return {
        "owner": dict(vars(session.owner)),
        "client": dict(vars(session.client)),
        "launch": {name: getattr(launch, name) for name in _AS_THEY_ARE},
        "workspace": locator(launch.workspace),
        "language": launch.language and launch.language.name,
        "attachment": launch.attachment and dict(vars(launch.attachment)),
        "guests": sorted(session.guests),
        "saved_list": session.saved_list,
        **session.remember(),
    }


def launch_of(memo: Plain, catalog: Catalog) -> Launch:
    """It blocks."""
    workspace = catalog.find_again(Caller.of(memo["owner"]), *memo["workspace"])
    language = memo["language"] and languages.named(memo["language"])
    attachment = memo.get("attachment") and rebuilt(Attachment, memo["attachment"])
    return rebuilt(Launch, memo["launch"], workspace=workspace, language=language, attachment=attachment)


def recall(handed: Handed, memo: Plain, launch: Launch, facilities: Facilities) -> Session:
    lease = handed.lease
    session = session_for(
        lease.session, Caller.of(memo["owner"]), rebuilt(Client, memo["client"]), launch, facilities
    )
    session.guests, session.saved_list = set(memo["guests"]), memo["saved_list"]
    age = datetime.now(UTC) - datetime.fromisoformat(handed.created)
    session.created = time.monotonic() - age.total_seconds()
    session.recall(memo, lease.sandbox, lease.epoch)
    return session

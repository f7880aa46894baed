"""From a failing test to the statements that most likely caused it."""

import asyncio
from functools import partial

from broker.errors import InvalidRequest
from broker.explanation.explainer import Wishes, explain
from broker.replies import Report
from broker.session.trials import TrialSession
from broker.tools import requests
from broker.tools.call import Call
from broker.tools.starting import first_report, launch_of
from broker.workspaces.edited import Edits


async def explain_failure(call: Call, request: requests.Explain) -> Report:
    await begin(call, request)
    return await first_report(call, request.wait_seconds)


async def begin(call: Call, request: requests.Explain) -> TrialSession:
    start = requests.Start(**request.model_dump(include=set(requests.Target.model_fields)))
    launch = await asyncio.to_thread(launch_of, call, start)
    wishes = Wishes(
        (request.good or "").strip() or None, request.repeat, request.timeout_seconds, _sent(request)
    )
    session = await call.broker.sessions.create(call.caller, call.client, launch, TrialSession)
    assert isinstance(session, TrialSession)
    call.enter(session)
    session.start_trials(partial(explain, session, call.broker.facilities, wishes))
    return session


def _sent(request: requests.Explain) -> Edits | None:
    if request.earlier_files is None:
        return None
    if any({"", ".", "..", ".git"} & set(path.split("/")) or "\0" in path for path in request.earlier_files):
        raise InvalidRequest("Each key of `earlier_files` is a file's path, relative to the workspace.")
    return request.earlier_files

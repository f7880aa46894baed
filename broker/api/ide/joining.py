"""Finds the live session that an editor means, and joins it."""

import asyncio

from broker.api.ide import arguments
from broker.api.ide.editor import Editor
from broker.api.wording import for_people
from broker.dap.answers import remark
from broker.errors import NotFound
from broker.replies import SessionSummary
from broker.tools.editors import Joined


async def join(editor: Editor, request: arguments.Attach) -> None:
    session = request.session
    if not session:
        listed = await asyncio.shield(editor.begin("list_sessions"))
        session = _newest(listed.sessions, request.workspace, editor.caller.name)
    try:
        joined: Joined = await asyncio.shield(editor.begin("join", session=session))
    except NotFound as error:
        raise NotFound(
            for_people(str(error))
            + f" Another user's has to be shared: `debug-broker share SESSION {editor.caller.name}`."
        ) from None
    editor.session = joined.session
    await editor.send(
        remark(
            f"Joined {joined.owner}'s session {joined.session}, {joined.target} in {joined.workspace}, "
            f"as {editor.caller.name} ({editor.caller.role})."
        )
    )


def _newest(sessions: tuple[SessionSummary, ...], workspace: str | None, user: str) -> str:
    """Return the newest session, preferring those whose program has not ended."""
    if fitting := [session for session in sessions if workspace in (None, "", session.workspace)]:
        return min(
            fitting, key=lambda session: (session.state in ("exited", "failed"), session.age_seconds)
        ).session
    where = f" in the workspace {workspace}" if workspace else ""
    raise NotFound(
        f"{user} has no session to join{where}. Have your agent start one, "
        f"or its owner run `debug-broker share SESSION {user}`."
    )

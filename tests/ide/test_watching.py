"""The onlookers' use cases, on a broker in this process, so that what they must leave alone can be seen."""

import asyncio

import pytest

from broker.auth.identity import Caller, Role
from broker.errors import MovedOn, NotFound, WrongState
from broker.service.broker import open_broker
from broker.settings import Settings
from broker.tools.call import Call
from broker.tools.registry import SHARING, TOOLS, WATCHING
from broker.tools.routing import begin_call

OWNER, GUEST = Caller("ann", Role.DEVELOPER), Caller("bob", Role.OBSERVER)
PROGRAM = """
    def main():
        password = "hunter2-hunter2"
        input()
        print("before")
        count = 1  # @count
        input()
    main()
"""


@pytest.mark.anyio
async def test_an_onlooker_follows_a_session_and_leaves_it_as_it_was(tmp_path, projects, project):
    project.write(PROGRAM)
    settings = Settings(data_dir=tmp_path, backend="process", projects_dir=projects)
    async with open_broker(settings) as broker:

        def ask(name, caller=OWNER, **arguments):
            return begin_call(Call(broker, caller), name, arguments, {**TOOLS, **SHARING, **WATCHING})

        async def until(state, picture):
            while picture.state != state:
                assert picture.state in ("starting", "running"), picture
                picture = await ask("watch", revision=picture.revision)
            return picture

        point = project.at("count", condition="password == 'hunter2-hunter2'")
        await ask(
            "start_debugging", workspace=project.name, program="main.py", breakpoints=[point], share=["bob"]
        )
        (session,) = broker.sessions.all()
        running = await until("running", await ask("watch"))
        with pytest.raises(WrongState, match="needs a paused program"):
            await ask("look_at_stack")

        await session.run.send_input(OWNER, "\n", then_close=False)  # no report follows
        last_used = session.last_used
        paused = await until("paused", running)
        stop = paused.stop
        assert (stop.reason, stop.thread, stop.breakpoints) == ("breakpoint", 1, ("b1",))
        assert (stop.place.file, stop.place.line) == ("main.py", project.line("count"))
        assert (paused.run, paused.detail, paused.output_bytes) == (1, "breakpoint b1, hit 1", 7)
        (stack,) = (await ask("look_at_stack", stop=stop.id)).threads
        assert [frame.function for frame in stack.frames] == ["main", "<module>"]
        (password,) = (await ask("look_at_variables", stop=stop.id)).variables
        assert "redacted" in password.value
        assert (await ask("look_at_output", cursor=0)).output.text == "before\n"
        assert len((await ask("look_at_source", file="main.py", count=1000)).lines) == 7

        records = []
        broker.facilities.audit.record, record = records.append, broker.facilities.audit.record
        same = await ask("watch", GUEST, revision=paused.revision, wait_seconds=0.2)
        broker.facilities.audit.record = record
        assert (same.revision, same.stop, records) == (paused.revision, stop, [])
        assert "hunter2" not in repr(same)
        assert (session.last_used, session.calls, session.seen_frames) == (last_used, 0, {})
        assert not session.run.stop.is_seen
        assert session.run.output_reported == 0

        waiting = ask("watch", revision=paused.revision)
        await ask("remove_breakpoints", all=True)
        assert (await waiting).breakpoints == ()
        await ask("resume", action="step_over")
        assert (await ask("watch")).stop.id != stop.id
        with pytest.raises(MovedOn):
            await ask("look_at_variables", stop=stop.id)

        revision = (await ask("watch")).revision
        guests, owners = ask("watch", GUEST, revision=revision), ask("watch", revision=revision)
        await asyncio.sleep(0)
        await ask("unshare", user="bob")
        with pytest.raises(NotFound, match="no longer shared"):
            await guests
        await ask("stop_debugging")
        assert (await owners).is_closed

"""A run as plain data, and back again, for the broker or the link that comes next.

Brokers of different releases read each other's. A field may be added with a default; any other change needs
a new FORMAT, and runs of the older one then fail, and can be restarted.
"""

from typing import Any

from broker.auth.identity import Caller
from broker.controller.motion import Motion, Position
from broker.controller.run import Run
from broker.link.state_saver import SavedState
from broker.plain import Plain, rebuilt
from broker.program.processes import Program
from broker.program.target import Stop, Target, Thread
from broker.replies import Variable
from broker.sandboxes.spawned import Exit

FORMAT = 2
# How a run ends when the next is begun.
REPLACED = "to be restarted"

_STOP_FIELDS = (
    "reason", "description", "exception", "breakpoint_numbers", "hidden_frames", "process", "is_passing",
    "onward", "is_seen", "id",
)  # fmt: skip


def remember(run: Run) -> Plain:
    """What changes at each step is a memo apart from the rest."""
    steering = run.steering
    targets = list(dict.fromkeys([*run.roster.earliest, *run.roster.connected]))
    motion = steering.motion
    return {
        "run": {
            "format": FORMAT,
            "number": run.number,
            "state": run.state,
            "detail": run.detail,
            "exit": run.exit and dict(vars(run.exit)),
            "notes": list(run.notes),
            "marks": [run.output_mark, run.output_reported],
            "targets": {each.key: each.remember() | {"examined": _stop(each.examined)} for each in targets},
            "threads": [_thread(each) for each in run.roster.threads],
            "stops": [_stop(each) for each in (steering.stop, *steering.queued)],
            "motion": motion
            and {
                **vars(motion),
                "caller": dict(vars(motion.caller)),
                "thread": _thread(motion.thread),
                "origin": motion.origin and dict(vars(motion.origin)),
            },
            "exchanges": run.exchanges.remember(),
            "program": run.program and run.program.remember(),
        },
        "setups": {
            each.key: [each.driver.setup.arguments, each in run.roster.earliest, each.placements.remember()]
            for each in targets
        },
    }


def can_be_recalled(kept: SavedState, number: int) -> bool:
    run = kept.memos.get("run") or {}
    return (run.get("format"), run.get("number")) == (FORMAT, number) and run["detail"] != REPLACED


def recall(run: Run, kept: SavedState) -> list[str]:
    """Returns the streams that are its own, which the supervisor is then to replay in that order."""
    memo, program = kept.memos["run"], run.program
    assert program
    program.output.skip(kept.dropped_bytes)
    program.show(kept.output)
    run.output_mark, run.output_reported = memo["marks"]
    for note in memo["notes"]:
        run.note(note)
    if memo["state"] in ("exited", "failed"):
        run.exit = memo["exit"] and rebuilt(Exit, memo["exit"])
        run.end(memo["state"], memo["detail"])
        return []
    streams = program.recall(memo["program"])
    targets = _recall_targets(run, kept)
    for number, thread in enumerate(memo["threads"], 1):
        # A process that has ended keeps its threads' numbers from being given again.
        run.roster.thread_number(_thread_of(thread, targets) or Thread(run.roster.earliest[0], -number))
    stop, *queued = (_stop_of(each, targets) for each in memo["stops"])
    run.steering.recall(
        stop, list(filter(None, queued)), _motion_of(memo["motion"], targets), run.roster.connected
    )
    streams += [each.key for each in run.roster.connected] + run.exchanges.recall(
        memo["exchanges"], program.link
    )
    streams += _meet_newcomers(run, program, [each for each in kept.streams if each not in targets])
    return [each for each in dict.fromkeys(streams) if each in kept.streams]


def _recall_targets(run: Run, kept: SavedState) -> dict[str, Target]:
    targets = {}
    for key, memo in kept.memos["run"]["targets"].items():
        arguments, is_early, placements = kept.memos["setups"][key]
        target = targets[key] = run.add_target(key, arguments)
        run.roster.earliest = [each for each in run.roster.earliest if each is not target or is_early]
        target.recall(memo, placements)
        target.examined = _stop_of(memo["examined"], targets)
    for key, target in targets.items():
        memo = kept.memos["run"]["targets"][key]
        if memo["is_closed"]:
            target.connection.is_closed = True
            run.roster.connected.remove(target)
        elif key not in kept.streams:
            target.connection.close()
        elif not target.is_configured:
            target.connection.close("the broker was away while it connected")
    return targets


def _meet_newcomers(run: Run, program: Program, unknown: list[str]) -> list[str]:
    """Processes that connected while no broker was there are still waiting for one."""
    newcomers = [each for each in unknown if program.listener and each.startswith(f"{program.listener}.")]
    for each in newcomers:
        program.accept(each)
    return newcomers


def _thread(thread: Thread) -> list[Any]:
    return [thread.target.key, thread.id]


def _thread_of(memo: list[Any], targets: dict[str, Target]) -> Thread | None:
    return Thread(targets[memo[0]], memo[1]) if memo[0] in targets else None


def _stop(stop: Stop | None) -> Plain | None:
    if stop is None:
        return None
    watch = stop.watch and [dict(vars(each)) for each in stop.watch]
    return {
        "thread": _thread(stop.thread),
        "watch": watch,
        **{name: getattr(stop, name) for name in _STOP_FIELDS},
    }


def _stop_of(memo: Plain | None, targets: dict[str, Target]) -> Stop | None:
    thread = memo and _thread_of(memo["thread"], targets)
    if not memo or not thread or thread.target.connection.is_closed:
        return None
    watch = memo["watch"] and tuple(rebuilt(Variable, each) for each in memo["watch"])
    return rebuilt(Stop, memo, thread=thread, watch=watch or None)


def _motion_of(memo: Plain | None, targets: dict[str, Target]) -> Motion | None:
    thread = memo and _thread_of(memo["thread"], targets)
    if not memo or not thread:
        return None
    origin = memo["origin"] and rebuilt(Position, memo["origin"])
    return rebuilt(Motion, memo, caller=Caller.of(memo["caller"]), thread=thread, origin=origin)

"""The stacks of every thread and task, in every process, with identical ones grouped."""

from contextlib import suppress
from dataclasses import replace

from broker.adapters.failures import AdapterGone, AdapterRefused
from broker.auth.identity import Caller
from broker.controller.run import Run
from broker.inspection.frames import read_stack
from broker.program.stops import Thread
from broker.replies import ThreadStack

_FRAMES_OF_ONE_THREAD = 200
_FRAMES_OF_EACH_THREAD = 60
_MOST_THREADS = 1000


async def list_threads(caller: Caller, run: Run) -> dict[Thread, str]:
    """Call this function and `read_stacks` inside `run.held`."""
    names = {}
    for target in run.targets:
        if target.driver.reads_running_stacks or target.is_stopped:
            with suppress(AdapterGone):
                for number, name in (await target.driver.threads(target.asked_by(caller))).items():
                    names[Thread(target, number)] = name[:100]
    return names


async def read_stacks(
    caller: Caller, run: Run, threads: dict[Thread, str], start: int = 0
) -> tuple[ThreadStack, ...]:
    """Threads that have ended meanwhile are left out."""
    assert run.sources
    count = _FRAMES_OF_ONE_THREAD if len(threads) == 1 else _FRAMES_OF_EACH_THREAD
    groups: dict[object, list[ThreadStack]] = {}
    for thread, name in list(threads.items())[:_MOST_THREADS]:
        with suppress(AdapterGone, AdapterRefused):
            frames, depth = await read_stack(caller, thread, run.sources, start, count, run.stop)
            process = thread.target.title if len(run.targets.stoppable) > 1 else None
            stack = ThreadStack(run.targets.thread_number(thread), name, process, frames, depth)
            groups.setdefault((frames, depth), []).append(stack)
    return tuple(
        replace(first, alike=tuple(stack.thread for stack in rest)) for first, *rest in groups.values()
    )

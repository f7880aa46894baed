"""Stacks, variables and evaluation."""

import math
import time
from collections.abc import Sequence

from broker.adapters.failures import AdapterGone, AdapterSlow
from broker.adapters.model import ScopeKind
from broker.errors import InvalidRequest, NotFound, WrongState
from broker.inspection.frames import FrameReader, Node, without_values
from broker.program.stops import Thread
from broker.replies import Evaluations, Stacks, Variable, Variables
from broker.session.stacks import list_threads, read_stacks
from broker.tools import requests
from broker.tools.call import Call

_SCOPES: dict[str, tuple[ScopeKind, ...]] = {
    "local": ("locals",),
    "global": ("globals",),
    "all": ("locals", "globals"),
}
_MOST_CHILDREN = 200
_DEPTH_FOR_NAMES = 4
_OUTPUT_LINES = 40
_RECORDED_NAMES = 1000


async def get_stack(call: Call, request: requests.Stack) -> Stacks:
    call.session.trail.note(call.caller, "read_stack", "ok")
    async with call.session.turn, call.session.run.held():
        run = call.session.run
        if run.status not in ("running", "paused") or run.sources is None or not run.targets.by_key:
            raise call.not_now("a program that is running or paused")
        try:
            threads = await list_threads(call.caller, run)
            if not threads:
                raise AdapterSlow("It could not be paused.")
        except AdapterSlow:
            await run.dump_stacks(call.caller)
            dumped = run.output.tail(
                _OUTPUT_LINES, call.broker.settings.max_reply_bytes // 2, run.output_mark
            )
            raise AdapterSlow(f"{call.session.id} {run.status}: {run.notes[-1]}\n{dumped.text}") from None
        return await stacks_of(call, request, threads)


async def stacks_of(call: Call, request: requests.Stack, threads: dict[Thread, str]) -> Stacks:
    run = call.session.run
    chosen = run.targets.find_thread(request.thread) or (run.stop.thread if run.stop else None)
    wanted = {chosen: threads.get(chosen, "")} if chosen and not request.all_threads else threads
    # A restart may have replaced the run while its threads were listed.
    if not (run.sources and (stacks := await read_stacks(call.caller, run, wanted, request.start))):
        raise NotFound("That thread has ended. get_stack with all_threads lists them.")
    return Stacks(**call.heading, threads=stacks, total_threads=len(threads))


async def get_variables(
    call: Call, request: requests.GetVariables, seconds: float = math.inf, breadth: int | None = None
) -> Variables:
    """`seconds` bounds the gathering of children, and `breadth` how many each value shows."""
    count = min(request.count, _MOST_CHILDREN)
    total = None
    async with call.paused_frame(request) as frame:
        note_reading(call, request.names)
        if request.names:
            nodes = [await _find(frame, name, _SCOPES[request.scope or "all"]) for name in request.names]
            is_paging = request.start > 0 or "count" in request.model_fields_set or request.names_only
            depth = request.depth if request.depth is not None else 1 if is_paging else _DEPTH_FOR_NAMES
            always = is_paging or bool(request.depth)
            first_child = request.start
        else:
            nodes, total = [], 0
            for scope in _SCOPES[request.scope or "local"]:
                page, size = await frame.scope(scope, max(request.start - total, 0), count)
                nodes, total = [*nodes, *page][:count], total + size
            depth, first_child, always = request.depth or 0, 0, True
        await frame.expand(nodes, depth, first_child, count, always=always, seconds=seconds, breadth=breadth)
    variables = tuple(node.view() for node in nodes)
    notes: tuple[str, ...] = ()
    if request.names_only or (call.caller.is_strict and not request.names):
        variables = tuple(map(without_values, variables))
        notes = () if request.names_only else ("a value is shown only when it is asked for by name",)
    start = 0 if request.names else request.start
    return Variables(**call.heading, variables=variables, start=start, total=total, notes=notes)


async def _find(frame: FrameReader, name: str, scopes: tuple[ScopeKind, ...]) -> Node:
    try:
        return await frame.find(name, scopes)
    except (InvalidRequest, NotFound) as error:
        return Node(Variable(name, error=str(error)))


async def evaluate(call: Call, request: requests.Evaluate, children: int = 0) -> Evaluations:
    """Each result comes with up to that many `children`."""
    settings = call.broker.settings
    timeout = call.seconds(request.timeout_seconds, settings.evaluate_seconds)
    results: list[Variable] = []
    async with call.paused_frame(request) as frame:
        output = call.session.run.output
        printed_from = output.total
        deadline = time.monotonic() + settings.max_wait_seconds
        for expression in request.expressions:
            call.require_wanted()
            try:
                if results and time.monotonic() + timeout > deadline + 1:
                    raise WrongState("this call is out of time; ask for it in another")
                results.append(await frame.evaluate(expression, timeout, children))
                call.did(f"evaluated {expression}", "changes_values")
            except (AdapterGone, WrongState) as error:
                if not results:
                    raise
                results.append(Variable(expression, error=f"not finished: {error}"))
    printed = output.tail(_OUTPUT_LINES, settings.max_reply_bytes // 4, since=printed_from)
    return Evaluations(**call.heading, results=tuple(results), output=printed if printed.text else None)


async def set_variable(call: Call, request: requests.SetVariable) -> Evaluations:
    async with call.paused_frame(request) as frame:
        result = await frame.assign(
            request.name.strip(), request.value, call.broker.settings.evaluate_seconds
        )
        if result.error is None:
            call.did(f"assigned to {request.name.strip()}", "changes_values")
    return Evaluations(**call.heading, results=(result,))


def note_reading(call: Call, names: Sequence[str]) -> None:
    """Audits the names that were read, since DAP requests carry only references or parts of a path."""
    named = {"names": call.redactor.mask(", ".join(names))[:_RECORDED_NAMES]} if names else {}
    call.session.trail.note(call.caller, "read_variables", "ok", **named)

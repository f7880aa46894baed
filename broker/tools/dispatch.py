"""Runs every tool call: counts it, checks it, runs it, audits a refusal, and masks the answer."""

import asyncio
import difflib
import time
import traceback
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, get_args

import structlog
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from broker.errors import BrokerError, InvalidRequest, LimitExceeded, NotFound, RateLimited
from broker.masking import masked
from broker.redaction.redactor import Redactor
from broker.tools import requests
from broker.tools.call import Call
from broker.tools.registry import TOOLS, Tool, Tools
from broker.tools.requests import AtStop, OfRecording, Request, SessionRequest
from broker.tools.updates import take_updates, with_updates

log = structlog.get_logger()

_MOST_PROBLEMS = 5
# If `session` is omitted, these requests prefer a session whose program has not ended.
_NEED_A_PROGRAM = requests.InFrame | requests.Input | requests.Pause | requests.Resume | requests.Stack
# The tools' names in every dialect. No limit refuses a stop, and starts have their own limit.
STOPS = frozenset({"stop_debugging", "debug_stop"})
STARTS = frozenset(
    {"explain_failure", "start_debugging", "restart_debugging", "debug_launch", "attach", "debug_attach"}
)


def begin_call(call: Call, name: str, arguments: object, tools: Tools = TOOLS) -> asyncio.Task[Any]:
    """The broker owns the task, so a caller who goes away leaves nothing half done. See `Call.cancel`."""
    return call.broker.calls.spawn(_run(call, tools, name, arguments))


async def _run(call: Call, tools: Tools, name: str, arguments: object) -> Any:
    known = name if name in tools else "unknown_tool"
    labels, metrics = (call.client.dialect or "native", known), call.broker.metrics
    outcome, began = "cancelled", time.perf_counter()
    try:
        result = await _answer(call, tools, name, arguments)
        outcome = "ok"
        return result
    except BrokerError as error:
        outcome = error.code
        raise
    finally:
        metrics.calls.labels(*labels, outcome).inc()
        metrics.call_seconds.labels(*labels).observe(time.perf_counter() - began)


async def _answer(call: Call, tools: Tools, name: str, arguments: object) -> Any:
    limits, user = call.broker.limits, call.caller.name
    request, is_over_limit = None, False
    try:
        try:
            limits.count_call(user)
        except RateLimited:
            is_over_limit = True
            if name not in STOPS:
                raise
        tool = _find(tools, name)
        request = _parse(tool, arguments)
        call.caller.require(tool.role, tool.name)
        if tool.is_onlooking:
            call.caller = replace(call.caller, is_onlooking=True)
        call.expected_stop = request.stop if isinstance(request, AtStop) else None
        if name in STARTS:
            limits.count_start(user)
        with nullcontext() if name in STOPS else limits.holding_open(user):
            if isinstance(request, SessionRequest):
                live = isinstance(request, _NEED_A_PROGRAM)
                call.enter(
                    await call.broker.sessions.find(call.caller, request.session or None, prefer_live=live)
                )
                if name not in STOPS:
                    await call.session.recovered()
            _check_code_size(request, call.broker.settings.max_expression_bytes)
            # One expression may show that a string in an earlier one is a secret.
            if call.entered and len(code := request.code()) > 1:
                call.redactor.notice_code("\n".join(code))
            result = await tool.use_case(call, request)
        if call.entered:
            await call.broker.sessions.store(call.entered)
        return masked(with_updates(call, result), call.redactor)
    except asyncio.CancelledError:
        if call.entered:  # the call may have set breakpoints before its wait
            call.broker.sessions.store_soon(call.entered)
        raise
    except BrokerError as error:
        if not (is_over_limit or isinstance(error, RateLimited)) or limits.may_record_refusal(user):
            await _record_refusal(call, name if name in tools else "unknown_tool", request, error)
        text = "\nnote: ".join([str(error), *take_updates(call)])
        error.args = (masked(text, call.redactor),)
        raise
    except Exception as error:
        # The error's message may quote one of the program's values, so only its type and place are logged.
        places = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        log.error("a tool failed", tool=name, error=type(error).__name__, where=places)
        raise BrokerError(
            f"{name} met an internal error, which the broker has logged. Try restart_debugging."
        ) from None
    finally:
        call.leave()


async def _record_refusal(call: Call, name: str, request: Request | None, error: BrokerError) -> None:
    # The session id is recorded as given, so that an auditor sees attempts on other users' sessions.
    named = request.session if isinstance(request, SessionRequest | OfRecording) else None
    session = call.entered.id if call.entered else named and Redactor().mask(named)[:32]
    code = "\n".join(request.code())[: call.broker.settings.max_expression_bytes] if request else ""
    await call.trail(session).refusal(call.caller, name, code or None, error.code)


def _find(tools: Tools, name: str) -> Tool:
    if name not in tools:
        raise NotFound(f"There is no tool {name[:80]!r}. {_nearest(name, tools)}")
    return tools[name]


def _parse(tool: Tool, arguments: object) -> Request:
    if not isinstance(arguments, dict):
        raise InvalidRequest("The arguments must be a JSON object.")
    try:
        return tool.request_type.model_validate(arguments)
    except ValidationError as error:
        # Unknown arguments are listed first, since they often explain a missing one.
        problems = sorted(error.errors(), key=lambda error: error["type"] != "extra_forbidden")
        raise InvalidRequest(
            " ".join(_explain(tool, problem) for problem in problems[:_MOST_PROBLEMS])
        ) from None


def _explain(tool: Tool, problem: ErrorDetails) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in problem["loc"])[1:]
    if problem["type"] == "extra_forbidden":
        fields = tool.request_type.model_fields
        if len(problem["loc"]) > 1:  # within an item of a list
            fields = get_args(fields[str(problem["loc"][0])].annotation)[0].model_fields
        valid = [member.alias or name for name, member in fields.items()]
        return f"{tool.name} has no argument `{where}`. {_nearest(str(problem['loc'][-1]), valid)}"
    if problem["type"] == "missing":
        return f"{tool.name} needs `{where}`."
    return f"`{where}`: {problem['msg'].removeprefix('Value error, ')}."


def _nearest(given: str, valid: Iterable[str]) -> str:
    names = list(valid)
    close = difflib.get_close_matches(given[:80], names, 1, cutoff=0.5)
    choices = f"The choices are: {', '.join(names)}." if names else "It takes none."
    return f"Did you mean `{close[0]}`? {choices}" if close else choices


def _check_code_size(request: Request, limit: int) -> None:
    if any(len(code.encode(errors="replace")) > limit for code in request.code()):
        raise LimitExceeded(
            f"An expression may be {limit} bytes long (BROKER_MAX_EXPRESSION_BYTES). "
            "Put long code in a file of the workspace, and call it."
        )

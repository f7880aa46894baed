"""The messages that the /dap endpoint and `debug-broker dap` send to an editor. The sender adds `seq`."""

from broker.dap.codec import Message, ProtocolError

CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsFunctionBreakpoints": True,
    "supportsLogPoints": True,
    "supportsEvaluateForHovers": True,
    "supportsSetVariable": True,
    "supportsExceptionInfoRequest": True,
    "supportsDelayedStackTraceLoading": True,
    # Only a recording has it, but an editor may ignore later capabilities, so they take it away.
    "supportsStepBack": True,
}


def is_request(message: object) -> bool:
    """Return False for a response or an event, which are ignored: no request is ever sent to an editor."""
    match message:
        case {"type": "request", "seq": int(seq), "command": str()} if not isinstance(seq, bool):
            return True
        case {"type": "response" | "event"}:
            return False
    raise ProtocolError("a message that is not a DAP request, with its `seq`, `type` and `command`")


def success(request: Message, body: Message | None = None) -> Message:
    return _response(request) | {"success": True} | ({} if body is None else {"body": body})


def failure(request: Message, why: str, *, is_shown: bool = False) -> Message:
    """`is_shown` asks the editor to show a notification, where it would otherwise fail silently."""
    error = {"id": 1, "format": why, "showUser": is_shown}
    return _response(request) | {"success": False, "message": why, "body": {"error": error}}


def event(name: str, **body: object) -> Message:
    return {"type": "event", "event": name, "body": body}


def remark(text: str, category: str = "console") -> Message:
    """A line of the broker's own, in the editor's debug console."""
    return event("output", category=category, output=f"{text}\n")


def _response(request: Message) -> Message:
    return {"type": "response", "request_seq": request["seq"], "command": request["command"][:100]}

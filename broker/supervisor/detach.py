"""Sends a detach message: the bytes that make a debugger detach and leave its program running."""

import os
import re
import select
import time
from collections.abc import Sequence
from typing import NamedTuple

_MOST_HEARD = 64 * 1024


class DetachStep(NamedTuple):
    """One step of a detach message. It travels as JSON, so its bytes are written as Latin-1 text."""

    words: str
    # A regex for the reply to wait for. If the peer closes the connection, the remaining steps are skipped.
    answer: str | None
    seconds: float
    # Whether to send this step only if the peer has not answered the last thing that it was sent.
    only_if_owing: bool = False


def send_steps(
    read_fd: int, write_fd: int, steps: Sequence[DetachStep], *, is_reply_pending: bool = False
) -> bool:
    """Sends the steps, blocking. Returns whether the peer closed or answered the last step."""
    is_answered = True
    try:
        for step in steps:
            if step.only_if_owing and not is_reply_pending:
                continue
            deadline = time.monotonic() + step.seconds
            _write(write_fd, step.words.encode("latin-1"), deadline)
            is_answered = _await_reply(read_fd, step.answer, deadline)
            is_reply_pending &= not is_answered
    except (EOFError, OSError):
        return True
    return is_answered


def _write(fd: int, data: bytes, deadline: float) -> None:
    while data and _is_ready(fd, select.POLLOUT, deadline):
        data = data[os.write(fd, data) :]


def _await_reply(fd: int, answer: str | None, deadline: float) -> bool:
    heard = ""
    while _is_ready(fd, select.POLLIN, deadline):
        if not (data := os.read(fd, _MOST_HEARD)):
            raise EOFError
        heard = heard[-_MOST_HEARD:] + data.decode("latin-1")
        if answer and re.search(answer, heard):
            return True
    return False


def _is_ready(fd: int, event: int, deadline: float) -> bool:
    poller = select.poll()
    poller.register(fd, event)
    return (left := deadline - time.monotonic()) > 0 and bool(poller.poll(left * 1000))

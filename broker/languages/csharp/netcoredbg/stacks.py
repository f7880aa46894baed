"""Tells a thread's real frames from those of its exception.

Where a page of frames would begin in a library and the thread has an exception, netcoredbg sends the lines
of that exception's stack trace instead, under the ids of whichever real frames have the same positions.
"""

from broker.adapters.model import Ask
from broker.dap.codec import Message
from broker.languages.csharp.netcoredbg.values import ask_with_retry

NO_FRAME = -1
_WITHHELD: Message = {"id": NO_FRAME, "name": "[library code]", "line": 0}
_MOST_WITHHELD = 60


async def live_frames(ask: Ask, thread: int, start: int, count: int) -> tuple[list[Message], int]:
    """Return a page of the real frames, and their total number."""
    for skipped in range(_MOST_WITHHELD):
        frames, total = await _page(ask, thread, start + skipped, count)
        if not _is_trace(frames):
            break
    return ([_WITHHELD] * skipped + frames)[:count], total


async def trace_frames(ask: Ask, thread: int, count: int) -> list[Message]:
    """Return the exception's trace, if the thread is in a library. These frames have no variables."""
    frames, _ = await _page(ask, thread, 0, count)
    return [{**frame, "id": frames[0]["id"]} for frame in frames] if _is_trace(frames) else []


async def _page(ask: Ask, thread: int, start: int, count: int) -> tuple[list[Message], int]:
    answer = await ask_with_retry(
        ask, "stackTrace", {"threadId": thread, "startFrame": start, "levels": count}
    )
    return answer["stackFrames"], int(answer["totalFrames"])


def _is_trace(frames: list[Message]) -> bool:
    return bool(frames) and "source" in frames[0] and not frames[0]["column"]

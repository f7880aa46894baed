"""Call stacks."""

from dataclasses import replace
from itertools import groupby

from broker.api.text.page import Page
from broker.debugging.views import Frame, Report, Stacks, ThreadStack

_FRAMES_IN_A_REPORT = 6


def frame_line(frame: Frame, last_index: int | None = None) -> str:
    number = f"#{frame.index}" if last_index in (None, frame.index) else f"#{frame.index}-{last_index}"
    return f"  {number} {frame.function} {frame.file}:{frame.line}"


def _folded(frames: tuple[Frame, ...]) -> list[tuple[Frame, int]]:
    """Each frame, and the index of the last that repeats it."""
    runs = (list(run) for _, run in groupby(frames, key=lambda frame: replace(frame, index=0)))
    return [(run[0], run[-1].index) for run in runs]


def add_callers(page: Page, report: Report) -> None:
    if not report.stack:
        return
    own = [(frame, last) for frame, last in _folded(report.stack) if not frame.library]
    shown = own[:_FRAMES_IN_A_REPORT]
    lines = [frame_line(frame, last) for frame, last in shown]
    if lines and report.location and report.location.library:
        lines[0] += "  <- first frame of your code"
    libraries = sum(frame.library for frame in report.stack)
    unshown = report.total_frames - 1 - libraries - sum(last - frame.index + 1 for frame, last in shown)
    counts = [f"+{libraries} library frames"] * bool(libraries)
    counts += [f"+{unshown} more of {report.total_frames}: get_stack"] * bool(unshown)
    if lines or unshown or (report.location and report.location.library and counts):
        page.add("stack")
        *first, last = lines or [""]
        for line in (*first, last + (f"  ({'; '.join(counts)})" if counts else "")):
            page.add(line)


def add_stacks(page: Page, result: Stacks) -> None:
    for number, stack in enumerate(result.threads):
        if page.room < 400:
            page.add(f"[{len(result.threads) - number} more threads: get_stack thread={stack.thread}]")
            return
        _add_stack(page, stack, share=max(1 / len(result.threads), 0.15))
    if len(result.threads) < result.total_threads:
        page.add(f"[{result.total_threads} threads in all: get_stack all_threads=true]")


def _add_stack(page: Page, stack: ThreadStack, share: float) -> None:
    process = f" in {stack.process}" if stack.process else ""
    page.add(f"thread {stack.thread} {stack.name}{process}, {stack.total_frames} frames")
    folded = _folded(stack.frames)

    def rest(start: int) -> str:
        return f"  [{stack.total_frames - start} more: get_stack thread={stack.thread} start={start}]"

    lines = [frame_line(frame, last) for frame, last in folded]
    all_fit = page.add_some(lines, lambda shown: rest(folded[shown][0].index), share) == len(lines)
    if all_fit and folded and folded[-1][1] + 1 < stack.total_frames:
        page.add(rest(folded[-1][1] + 1))

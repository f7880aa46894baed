"""Call stacks."""

from dataclasses import replace
from itertools import groupby, takewhile

from broker.api.text.page import Page, clip
from broker.replies import Frame, Report, Stacks, ThreadStack

_FRAMES_IN_A_REPORT = 6
_LIBRARY_CALLERS = 2


def frame_line(frame: Frame, last_index: int | None = None) -> str:
    number = f"#{frame.index}" if last_index in (None, frame.index) else f"#{frame.index}-{last_index}"
    return f"  {number} {frame.function} {frame.file}:{frame.line}"


def _folded(frames: tuple[Frame, ...]) -> list[tuple[Frame, int]]:
    """Fold runs of identical frames into the first frame and the index of the last."""
    runs = (list(run) for _, run in groupby(frames, key=lambda frame: replace(frame, index=0)))
    return [(run[0], run[-1].index) for run in runs]


def add_callers(page: Page, report: Report) -> None:
    if not report.stack:
        return
    own = [(frame, last) for frame, last in _folded(report.stack) if not frame.library]
    shown = own[:_FRAMES_IN_A_REPORT]
    lines = [frame_line(frame, last) for frame, last in shown]
    libraries = sum(frame.library for frame in report.stack)
    unshown = report.total_frames - 1 - libraries - sum(last - frame.index + 1 for frame, last in shown)
    if lines and report.location and report.location.library:
        lines[0] += "  <- first frame of your code"
        # Whoever set a breakpoint in a library, or stepped into one, is debugging that too.
        if (report.detail or "").startswith(("breakpoint", "step")):
            nearest = list(takewhile(lambda frame: frame.library, report.stack))[:_LIBRARY_CALLERS]
            lines, libraries = [*map(frame_line, nearest), *lines], libraries - len(nearest)
    counts = [f"+{libraries} library frames"] if libraries else []
    if unshown:
        counts.append(f"+{unshown} more of {report.total_frames}: get_stack")
    if lines or unshown or (report.location and report.location.library and counts):
        page.add("stack")
        *first, last = lines or [""]
        for line in (*first, last + (page.advise(f"  ({'; '.join(counts)})") if counts else "")):
            page.add(line)


def add_stacks(page: Page, result: Stacks) -> None:
    read = sum(1 + len(thread.alike) for thread in result.threads)
    if read == 1:
        _add_whole_stack(page, result.threads[0])
    else:
        add_overview(page, result.threads, share=0.95)
    if read < result.total_threads:
        advice = "get_stack all_threads=true" if read == 1 else f"the first {read} were read"
        page.hint(f"[{result.total_threads} threads in all: {advice}]")


def add_overview(page: Page, stacks: tuple[ThreadStack, ...], share: float) -> None:
    """List threads in user code first, each with its user frames and the library call that they made."""
    ordered = sorted(stacks, key=lambda stack: all(frame.library for frame in stack.frames))

    def summary(stack: ThreadStack) -> str:
        folded = _folded(stack.frames)
        own = [index for index, (frame, _) in enumerate(folded) if not frame.library]
        shown = [
            folded[index]
            for index in (([own[0] - 1, *own] if own[0] else own) if own else range(len(folded))[:1])
        ]
        return "\n".join([_title(stack), *(frame_line(*entry) for entry in shown[:_FRAMES_IN_A_REPORT])])

    def rest(shown: int) -> str:
        numbers = " ".join(str(stack.thread) for stack in ordered[shown:])
        return clip(f"[{len(ordered) - shown} more stacks: get_stack thread=N, for N in {numbers}", 150) + "]"

    page.add_some([summary(stack) for stack in ordered], rest, share)


def _title(stack: ThreadStack) -> str:
    process = f" in {stack.process}" if stack.process else ""
    others = ", ".join([*map(str, stack.alike[:5]), *(["…"] if len(stack.alike) > 5 else [])])
    alike = f"; {len(stack.alike)} more like it: {others}" if stack.alike else ""
    return f"thread {stack.thread} {stack.name}{process}, {stack.total_frames} frames{alike}"


def _add_whole_stack(page: Page, stack: ThreadStack) -> None:
    page.add(_title(stack))
    folded = _folded(stack.frames)

    def rest(start: int) -> str:
        return f"  [{stack.total_frames - start} more: get_stack thread={stack.thread} start={start}]"

    lines = [frame_line(frame, last) for frame, last in folded]
    all_fit = page.add_some(lines, lambda shown: rest(folded[shown][0].index), share=0.95) == len(lines)
    if all_fit and folded and folded[-1][1] + 1 < stack.total_frames:
        page.hint(rest(folded[-1][1] + 1))

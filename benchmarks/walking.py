"""Times a walk through a recording of a million lines, in Chromium, on the process backend."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.speed.__main__ import hardware
from tests.support.agent import connect, session_of
from tests.support.brokers import HostBroker
from tests.support.browsers import chromium, sign_in

PROGRAMS = Path(__file__).parent / "recording"
# The kinds of work in `programs/work.py`, and the rounds that make a million lines.
ROUNDS = {"numbers": 333_334, "objects": 200_000}
TIMES = 40
# From the press of a key, or the slider's move, to the next frame after the page has changed.
TIMED = """act => new Promise((done) => {
    const [began, slider] = [performance.now(), document.querySelector("[type=range]")];
    const drawn = () => requestAnimationFrame(() => done(performance.now() - began));
    new MutationObserver((_, watcher) => (watcher.disconnect(), drawn()))
        .observe(document.querySelector(".position"), { childList: true });
    if (act.key) return slider.dispatchEvent(new KeyboardEvent("keydown", { ...act, bubbles: true }));
    slider.value = slider.max * act.share;
    slider.dispatchEvent(new Event("input"));
})"""


def summary(times: list[float]) -> str:
    return f"median {statistics.median(times):.0f} ms, longest {max(times):.0f} ms"


def elapsed(work: Callable[[], object]) -> str:
    began = time.perf_counter()
    work()
    return f"{1000 * (time.perf_counter() - began):.0f} ms"


def walk(page: Page, url: str) -> None:
    page.goto(url)
    print(
        "  opening:",
        elapsed(page.locator(".line.current").wait_for),
        page.locator(".facts").inner_text().split(),
    )
    shares = [(number * 17 % TIMES + 0.5) / TIMES for number in range(TIMES)]
    print("  a jump on the timeline:", summary([page.evaluate(TIMED, {"share": share}) for share in shares]))
    for name, shift in (("a line back", False), ("back over calls", True)):
        times = [page.evaluate(TIMED, {"key": "ArrowLeft", "shiftKey": shift}) for _ in range(TIMES)]
        print(f"  {name}:", summary(times))
    page.locator(".statement[aria-current]").wait_for()
    page.evaluate(TIMED, {"share": 0.3})
    print("  the call's lines after a jump:", elapsed(page.locator(".statement[aria-current]").wait_for))
    page.locator(".values .variable .value").last.click()
    print("  an origin:", elapsed(page.locator(".finding").first.wait_for))


def main() -> None:
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        broker = HostBroker(Path(scratch), PROGRAMS).start()
        try:
            with connect(broker) as agent, chromium() as browser:
                page = browser.new_page()
                sign_in(page, broker.url, broker.token)
                for kind, rounds in ROUNDS.items():
                    what = {"workspace": "programs", "program": "work.py", "args": [kind, str(rounds)]}
                    reply = agent.settled(
                        agent.call("start_debugging", **what, record=["*"], wait_seconds=50)
                    )
                    print(kind)
                    walk(page, f"{broker.url}/#/recordings/{session_of(reply)}")
        finally:
            broker.stop()


if __name__ == "__main__":
    main()

"""Photographs the console while an agent and a person debug the example shop. It needs Chromium.

python -m scripts.screenshots          writes docs/console.png
python -m scripts.screenshots FOLDER   writes every page there: light and dark, wide and narrow
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page

from tests.support.agent import Agent, connect, session_of
from tests.support.brokers import ROOT, HostBroker
from tests.support.browsers import chromium, sign_in

TEST = "tests/test_checkout.py::test_mixed_teas_earn_the_discount"
LOOKS = {
    "light": ("light", 1360, 760),
    "dark": ("dark", 1360, 760),
    "narrow": ("light", 320, 700),
    "narrow-dark": ("dark", 320, 700),
}


def debug_the_shop(agent: Agent) -> tuple[str, str]:
    """Returns a session that is paused at the bug, and one that recorded the failing test."""
    recorded = session_of(
        agent.call("start_debugging", workspace="shop", test=TEST, record=["*"], wait_seconds=50)
    )
    printing = {"file": "main.py", "text": "cart.discount()"}
    reply = agent.call(
        "start_debugging", workspace="shop", program="main.py", breakpoints=[printing], wait_seconds=50
    )
    paused = session_of(reply)
    comparing = {"file": "shop/cart.py", "text": "for category, (needed, rate)"}
    for tool, arguments in (
        ("read_source", {"file": "shop/cart.py"}),
        ("set_breakpoints", {"breakpoints": [comparing]}),
        ("resume", {}),
        ("resume", {"action": "step_over"}),
        ("evaluate", {"expressions": ["packs[category] >= needed", "sorted(packs)"]}),
        ("get_variables", {"names": ["self.lines[1].product"]}),
    ):
        agent.call(tool, session=paused, **arguments)
    return paused, recorded


def visit(page: Page, broker: HostBroker, paused: str, recorded: str) -> Iterator[str]:
    """Yields each page's name when it is ready."""
    page.goto(broker.url)
    page.get_by_label("Token").wait_for()
    yield "sign-in"
    sign_in(page, broker.url, broker.token)
    page.get_by_role("link", name="Explain", exact=True).click()
    test = page.get_by_role("button", name=f"Explain {TEST.partition('::')[2]}")
    test.wait_for()
    page.wait_for_load_state("networkidle")
    yield "explain"
    if explained := page.get_by_role("region", name="Explained lately").get_by_role("link").all():
        explained[0].click()
    else:
        test.click()
        page.locator(".progress li").first.wait_for()
        yield "progress"
    page.locator(".line.chosen").wait_for(timeout=120_000)
    page.mouse.move(0, 0)
    yield "explanation"
    page.locator(".causes a").first.click()
    page.locator(".statement[aria-current]").wait_for()
    yield "moment"
    page.goto(f"{broker.url}/#/sessions/{paused}")
    page.get_by_role("treeitem", name="packs").click()
    for part in ("[role=treeitem][aria-level='2']", ".line.current", ".output pre", ".moment"):
        page.locator(part).first.wait_for()
    page.locator("h1").click()
    yield "session"
    page.goto(f"{broker.url}/#/recordings/{recorded}:1?function=Cart.discount&call=1")
    page.get_by_title("Go to this moment").last.click()
    page.get_by_role("treeitem", name="packs").locator(".value").click()
    page.locator(".finding").first.wait_for()
    yield "recording"
    for name, part in {
        "sessions": "tbody tr",
        "recordings": "tbody tr",
        "audit": ".chain[data-tone=good] ~ div tbody tr",
        "connect": ".steps",
        "tokens": "tbody tr",
    }.items():
        page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        page.get_by_role("heading", name=name, level=1).wait_for()
        page.locator(part).first.wait_for()
        yield name
    page.get_by_role("button", name="New token").click()
    yield "new-token"


def photograph(browser: Browser, broker: HostBroker, sessions: tuple[str, str], folder: Path | None) -> None:
    for look, (scheme, width, height) in LOOKS.items():
        size = {"width": width, "height": height}
        with browser.new_context(color_scheme=scheme, viewport=size, reduced_motion="reduce") as context:
            page = context.new_page()
            for name in visit(page, broker, *sessions):
                if folder:
                    page.screenshot(path=folder / f"{name}-{look}.png")
                elif name == "explanation":
                    page.screenshot(path=ROOT / "docs/console.png")
                    return


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        broker = HostBroker(Path(scratch), ROOT / "examples").start()
        try:
            broker.cli("token", "create", "ci-agent", "--expires", "30d", "--workspace", "shop")
            broker.cli("token", "create", "dashboard", "--role", "observer")
            with connect(broker) as agent:
                sessions = debug_the_shop(agent)
            with chromium() as browser:
                photograph(browser, broker, sessions, Path(sys.argv[1]) if sys.argv[1:] else None)
        finally:
            broker.stop()


if __name__ == "__main__":
    main()

"""Sessions and recordings in a real browser, while an MCP client does the debugging."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.pages import current_line, item, pane
from tests.ide.editor import on_websocket
from tests.support.agent import session_of

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
SECRET = "made-up-key-0123456789"
PRICING = """
    def price(order):
        api_key = "".join(["made-up-key-", "0123456789"])
        total = sum(order["packs"])
        print("total so far", total, api_key)
        total += 1  # @total
        input()
        raise ValueError("no such tea")

    def main():
        label = "receipt"
        price({"packs": list(range(120))})  # @call

    main()
"""
RECORDED = """
    def double(number):
        twice = number * 2
        return twice

    def main():
        total = 0
        for number in range(250):
            total += double(number)
        return total

    main()
"""


def tab_to(page, target):
    """By the Tab key alone, and the focus must show."""
    target.wait_for()
    for _ in range(40):
        if target.evaluate("each => each === document.activeElement"):
            assert target.evaluate("each => getComputedStyle(each).outlineStyle") != "none"
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}")


def test_a_session_is_followed_from_its_start_to_its_end(visit, agent, project):
    page = visit(agent.token)
    expect(page.get_by_role("heading", name="No live sessions")).to_be_visible()
    session = session_of(agent.start(PRICING, "total"))
    expect(page.get_by_role("row", name=session)).to_contain_text(project.place("total"))
    page.get_by_role("link", name="main.py").click()

    expect(current_line(page)).to_contain_text("total += 1")
    expect(current_line(page).locator(".t-number")).to_have_text("1")
    expect(pane(page, "Stack").locator(".name")).to_have_text(["price", "main", "<module>"])
    expect(pane(page, "Breakpoints")).to_contain_text("b1 · 1 hit")
    expect(pane(page, "Output")).to_contain_text("total so far 7140 <redacted")
    expect(item(page, "^api_key")).to_contain_text("redacted")
    item(page, "^order").click()
    item(page, r"^\['packs'\]").click()
    item(page, "^70 more items").click()
    expect(item(page, r"^\[99\] 99")).to_be_visible()
    assert SECRET not in page.content()

    pane(page, "Stack").get_by_role("button", name="main main.py").click()
    expect(current_line(page)).to_contain_text("# @call")
    expect(page.get_by_role("treeitem")).to_have_text([re.compile("^label 'receipt'")])
    pane(page, "Stack").get_by_role("button", name="price").click()
    expect(item(page, "^total 7140")).to_be_visible()

    agent.value("total * 2")
    agent.fails("evaluate", expressions=["absent"])
    agent.call("get_variables", names=["order['packs'][3]"])
    agent.call("resume", action="step_over")
    expect(current_line(page)).to_contain_text("input()")
    expect(item(page, "^total changed to 7141")).to_be_visible()
    expect(item(page, r"^\['packs'\]")).to_be_visible()  # what was opened stays open

    agent.call("resume", wait_seconds=0)
    expect(pane(page, "Stack")).to_contain_text("The program is running.")
    expect(current_line(page)).to_have_count(0)
    agent.call("send_input", stdin="\n")
    expect(page.get_by_role("alert")).to_contain_text("ValueError: no such tea")

    # None of the page's own reading is among them, though it has the agent's token.
    acts = [
        "Set breakpoint",
        "Started",
        "Evaluated",
        "Evaluated",
        "Looked at",
        "Stepped over",
        "Continued",
        "Sent input",
    ]
    moments = pane(page, "Timeline").get_by_role("listitem")
    expect(moments.locator(".title")).to_have_text(acts)
    expect(moments.nth(2)).to_contain_text("total * 2→ int")
    expect(moments.nth(3)).to_contain_text("absenterror")
    expect(moments.nth(4)).to_contain_text("order['packs'][3]")

    agent.call("stop_debugging")
    expect(moments.locator(".title")).to_have_text([*acts, "Ended"])
    expect(page.get_by_role("heading", level=1)).to_have_text("program main.py")


def test_the_last_thousand_lines_of_output_are_shown(visit, agent):
    session = session_of(agent.start("print(*range(1001), sep='\\n')\npass  # @here", "here"))
    output = pane(visit(agent.token, f"sessions/{session}"), "Output")
    expect(output).to_contain_text("came before this")
    assert output.locator("pre").inner_text().split() == [str(number) for number in range(1, 1001)]


def test_markup_is_text_on_every_page(visit, agent, project):
    file = "<b onclick=x>.py"
    source = f"""
        def greet(note):
            notes = {{note: note}}
            print(note, "\\u202egnp.exe")
            raise ValueError(note)
        greet({MARKUP!r})
    """
    project.write(source, file)
    session = session_of(agent.start(program=file, args=[MARKUP]))
    agent.value(repr(MARKUP))
    page = visit(agent.token)

    def is_text(*places):
        for place in places:
            expect(place).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script, b)")).to_have_count(0)

    page.get_by_role("link", name=file).click()
    item(page, "^notes").click()
    panes = [pane(page, name) for name in ("Source", "Output", "Timeline")]
    is_text(*panes, item(page, "^note "), item(page, r"^\['<img"), page.get_by_role("alert"))
    # A character that would turn the text around is named instead.
    assert "\u202e" not in pane(page, "Output").inner_text()
    expect(pane(page, "Output")).to_contain_text("U+202Egnp.exe")

    agent.call("restart_debugging", record=["*"], wait_seconds=50)
    page.get_by_role("link", name="Recording").and_(page.locator(".button")).click()
    page.get_by_title("History of notes").click()
    is_text(pane(page, "Calls"), pane(page, "Lines"), pane(page, "History of notes"))
    page.get_by_role("link", name="Recordings").click()
    is_text(page.get_by_role("table", name="Recordings"))
    page.goto(f"{agent.url}/#/audit?session={session}&text={MARKUP}")
    is_text(page.get_by_role("table", name="Audit records"))
    expect(page.get_by_label("Text")).to_have_value(MARKUP)

    # Were a page ever to try, the browser would refuse.
    attempt = "text => { try { document.body.innerHTML = text } catch (error) { return error.name } }"
    assert page.troubles == []
    with page.expect_console_message():
        assert page.evaluate(attempt, MARKUP) == "TypeError"
    assert "TrustedHTML" in page.troubles.pop()


def test_a_recording_opens_into_calls_lines_and_values(visit, agent):
    session = session_of(agent.start(RECORDED, record=["*"]))
    agent.call("stop_debugging")
    page = visit(agent.token, "recordings")
    page.get_by_role("link", name="program main.py").click()
    item(page, "^main#1").click()
    item(page, "^50 more calls").click()
    item(page, r"^double#222\(number=221\) → 442").click()
    lines = pane(page, "Lines")
    expect(lines.locator(".statement")).to_have_text(["2twice = number * 2twice = 442", "3return twice"])
    expect(lines.locator(".t-keyword")).to_have_text("return")

    assert page.url.endswith(f"/#/recordings/{session}:1?function=double&call=222")
    page.reload()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("double#222")
    lines.get_by_role("button", name="main#1").click()
    lines.get_by_role("button", name="more lines").click()
    expect(lines.locator(".statement")).to_have_count(400)
    lines.get_by_title("History of total").first.click()
    expect(pane(page, "History of total")).to_contain_text("total = 62250")
    page.get_by_role("searchbox").fill("498")
    page.keyboard.press("Enter")
    pane(page, "Origin of 498").get_by_role("button", name="double#250").first.click()
    expect(lines).to_contain_text("twice = 498")


@pytest.mark.slow
def test_the_keyboard_alone_is_enough(visit, broker, agent):
    agent.start(PRICING, "total")
    page = visit()
    press = page.keyboard.press
    page.goto(broker.url)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.insert_text(agent.token)
    press("Enter")
    tab_to(page, page.get_by_role("link", name="main.py"))
    press("Enter")

    tab_to(page, item(page, "^order"))
    press("ArrowRight")
    expect(item(page, r"^\['packs'\]")).to_be_visible()
    press("ArrowDown")
    expect(item(page, r"^\['packs'\]")).to_be_focused()
    agent.call("resume", action="step_over")
    expect(item(page, "^total changed")).to_be_visible()
    expect(item(page, r"^\['packs'\]")).to_be_focused()  # the agent's step does not take it away
    agent.call("resume", wait_seconds=0)
    expect(page.get_by_role("treeitem")).to_have_count(0)
    agent.call("send_input", stdin="\n")
    expect(item(page, r"^\['packs'\]")).to_be_focused()
    press("ArrowLeft")
    press("ArrowLeft")
    expect(item(page, "^order")).to_have_attribute("aria-expanded", "false")
    tab_to(page, pane(page, "Stack").get_by_role("button", name="main main.py"))
    press("Enter")
    expect(item(page, "^label")).to_be_visible()
    for name in ("Source text", "Output text", "Timeline entries"):
        tab_to(page, page.get_by_role("group", name=name))

    tab_to(page, page.get_by_role("link", name="Audit records"))
    press("Enter")
    record = page.get_by_role("button", name=re.compile(r"^Record \d")).first
    tab_to(page, record)
    press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text('"hash"')
    press("Escape")
    expect(record).to_be_focused()

    agent.stop_all()
    agent.start(RECORDED, record=["*"])
    page.reload()
    tab_to(page, page.get_by_role("link", name="Recordings"))
    press("Enter")
    tab_to(page, page.get_by_role("link", name="program main.py"))
    press("Enter")
    item(page, "^main#1").wait_for()
    tab_to(page, page.get_by_role("treeitem").first)
    press("ArrowDown")
    press("Enter")
    tab_to(page, page.get_by_title("History of total").first)
    press("Enter")
    expect(pane(page, "History of total")).to_contain_text("total = 62250")
    press("Escape")
    expect(page.get_by_title("History of total").first).to_be_focused()

    page.goto(f"{broker.url}/#/sessions")
    tab_to(page, page.get_by_role("button", name="Sign out"))
    press("Enter")
    expect(page.get_by_text("You are signed out.")).to_be_visible()


def test_a_guest_watches_until_shut_out_and_a_strict_one_asks_for_each_value(visit, broker, agent):
    guest, token = broker.new_user(role="observer", inspection="strict")
    session = session_of(agent.start(PRICING, "total", share=[guest]))
    page = visit(token, f"sessions/{session}", refused=[404], viewport={"width": 390, "height": 800})
    expect(page.get_by_text(f"shared by {agent.name}")).to_be_visible()
    expect(item(page, "^total show")).to_be_visible()
    assert "7140" not in pane(page, "Locals").inner_html()
    item(page, "^total").click()
    expect(item(page, "^total 7140")).to_be_visible()
    assert page.evaluate("(main => main.scrollWidth - main.clientWidth)(document.querySelector('main'))") == 0

    assert broker.ask("DELETE", f"/api/v1/sessions/{session}/shares/{guest}", agent.token).status_code == 200
    expect(page.get_by_role("alert")).to_contain_text("There is no such session of yours")
    expect(page.get_by_role("treeitem")).to_have_count(0)


def test_the_timeline_says_who_did_what(visit, broker, agent):
    guest, token = broker.new_user()
    session = session_of(agent.start(PRICING, "total", share=[guest]))
    with on_websocket(broker, token) as editor:
        editor.attach().stop()
        editor.move("next")
        editor.locals()
    page = visit(agent.token, f"sessions/{session}")
    moments = pane(page, "Timeline").get_by_role("listitem")
    expect(moments.locator(".title")).to_contain_text(["Joined from an editor", "Stepped over", "Left"])
    expect(moments.filter(has_text="Joined")).to_contain_text(guest)
    agent.call("resume", wait_seconds=0)
    expect(moments.filter(has_text="Continued")).to_contain_text(agent.name)
    expect(moments.filter(has_text="Read the")).to_have_count(0)


@pytest.mark.slow
def test_the_page_waits_out_an_outage(visit, agent):
    session = session_of(agent.start(PRICING, "total"))
    page = visit(agent.token, f"sessions/{session}", refused=[502])
    expect(item(page, "^total 7140")).to_be_visible()
    page.route("**/api/**", lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"))
    expect(page.get_by_text("answered 502. Trying again")).to_be_visible()
    agent.call("resume", action="step_over")
    # The wait that was already open tells of the step, and what the page then asks is refused.
    page.wait_for_event(
        "response", lambda response: response.status == 502 and response.url.endswith("/watch")
    )
    page.unroute_all()
    expect(current_line(page)).to_contain_text("input()")
    expect(item(page, "^total .*7141")).to_be_visible()
    expect(page.get_by_text("Trying again")).to_have_count(0)

"""What the pages say is true now, or was true at the time that they give."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.console.pages import PHONE, item, overflow, pane
from tests.support.agent import session_of

PAUSES = """
    def main():
        total, packs = 1, [1]  # @first
        pass  # @second
        pass  # @third
    main()
"""
THREADS = """
    import threading
    gate = threading.Event()
    for name in ("kettle", "teapot"):
        threading.Thread(target=gate.wait, name=name, daemon=True).start()
    import time; time.sleep(0.1)
    pass  # @here
"""
LONG_VALUES = """
    def main():
        a, b, c, d = ({key * 60: key * 60} for key in "abcd")
        pass  # @here
    main()
"""


def test_locals_and_the_heading_follow_what_is_done_elsewhere(visit, agent, project):
    page = visit(agent.token, f"sessions/{session_of(agent.start(PAUSES, 'second'))}")
    item(page, "^packs").click()
    agent.call("set_variable", name="total", value="2")
    expect(item(page, "^total changed to 2")).to_be_visible()
    agent.call("evaluate", expressions=["total = 3"])
    expect(item(page, "^total changed to 3")).to_be_visible()
    agent.fails("evaluate", expressions=["packs.append(7) or absent"])
    expect(item(page, r"^\[1\] 7")).to_be_visible()

    project.write("pass", "other.py")
    agent.call("restart_debugging", program="other.py")
    expect(page.get_by_role("heading", level=1)).to_have_text("other.py")


def test_the_timeline_keeps_each_breakpoint_as_it_was(visit, agent, project):
    page = visit(agent.token, f"sessions/{session_of(agent.start(PAUSES, 'first'))}")
    agent.call("set_breakpoints", breakpoints=[project.at("second", id="b1")])
    agent.call("set_breakpoints", breakpoints=[project.at("third", id="b1", condition="total > 0")])
    agent.call("remove_breakpoints", ids=["b1"])
    last = f"b1 {project.place('third')} if total > 0"
    places = [f"b1 {project.place('first')}", f"b1 {project.place('second')}", last, last]
    expect(page.locator(".is-breakpoint .about")).to_have_text(places)
    agent.call("stop_debugging")
    expect(page.get_by_text("it was stopped").first).to_be_visible()
    expect(page.locator(".is-breakpoint .about")).to_have_text(places)


def test_each_click_in_locals_counts(visit, agent):
    page = visit(agent.token, f"sessions/{session_of(agent.start(LONG_VALUES, 'here'))}")
    for name in "abcd":
        item(page, f"^{name} ").locator(".value").click()
        expect(item(page, f"^{name} ")).to_have_attribute("aria-expanded", "true")
    # The second of two quick clicks, and one made while some text is selected.
    item(page, "^a ").locator(".value").dblclick()
    expect(item(page, "^a ")).to_have_attribute("aria-expanded", "true")
    page.locator("h1").select_text()
    item(page, "^a ").locator(".twisty").click()
    expect(item(page, "^a ")).to_have_attribute("aria-expanded", "false")


@pytest.mark.slow
def test_an_ended_session_is_found_by_its_owner_and_by_whoever_was_still_a_guest(visit, broker, agent):
    (guest, guests), (former, formers) = broker.new_user(role="observer"), broker.new_user()
    session = session_of(agent.start(PAUSES, "first", share=[guest, former]))
    broker.ask("DELETE", f"/api/v1/sessions/{session}/shares/{former}", agent.token)
    watching = visit(guests, f"sessions/{session}")
    expect(pane(watching, "Stack")).to_contain_text("main")
    agent.call("stop_debugging")
    expect(pane(watching, "Timeline")).to_contain_text("because it was stopped")

    watching.get_by_role("link", name="Sessions").click()
    for page in (watching, visit(agent.token)):
        page.get_by_role("table", name="Ended sessions").get_by_role("link", name="program main.py").click()
        expect(pane(page, "Timeline")).to_contain_text("Shared it with")
    shut_out = visit(formers, f"sessions/{session}", refused=[404])
    expect(shut_out.get_by_role("heading", name="Not found")).to_be_visible()
    assert broker.ask("POST", "/api/v1/console/look/look_at_ended", formers).json()["sessions"] == []


@pytest.mark.slow
def test_older_ended_sessions_come_a_page_at_a_time(visit, agent):
    for _ in range(22):
        agent.fails_to_start(program="absent.py")
    page = visit(agent.token)
    rows = page.get_by_role("table", name="Ended sessions").get_by_role("link")
    expect(rows).to_have_count(20)
    page.get_by_role("button", name="Show older sessions").click()
    expect(rows).to_have_count(22)
    expect(page.get_by_role("button", name="Show older sessions")).to_be_hidden()


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kolkata"])
def test_a_time_that_is_shown_means_the_same_when_it_is_typed(visit, broker, agent, zone):
    page = visit(broker.token, f"audit?text={agent.name}", timezone_id=zone)
    row = page.locator("tbody tr").first
    shown, number = row.locator("time").inner_text(), row.get_by_role("button").inner_text()
    for text in (shown, shown[:16], shown[:10]):
        page.get_by_label("Since").fill(text)
        page.get_by_label("Until").fill(text)
        with page.expect_response(re.compile("since=")):
            page.get_by_role("button", name="Search").click()
        expect(page.get_by_role("button", name=f"Record {number}", exact=True)).to_be_visible()
    # The address means the same times in another zone.
    elsewhere = visit(broker.token, page.url.partition("#/")[2], timezone_id="Pacific/Kiritimati")
    expect(elsewhere.get_by_role("button", name=f"Record {number}", exact=True)).to_be_visible()

    day = f"{datetime.now(UTC) + timedelta(days=30):%Y-%m-%d}"
    page.get_by_role("link", name="Tokens").click()
    page.get_by_role("button", name="New token").click()
    page.get_by_label("Name", exact=True).fill(f"{agent.name}-dated")
    page.get_by_label("Expires").fill(day)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Done").click()
    expect(page.get_by_role("row", name=f"{agent.name}-dated")).to_contain_text(f"{day} 00:00:00")


def test_a_failed_evaluate_stands_out_in_the_audit_log(visit, agent):
    session = session_of(agent.start(PAUSES, "second"))
    agent.value("total + 1")
    agent.fails("evaluate", expressions=["absent"])
    page = visit(agent.token, f"sessions/{session}")
    expect(item(page, "^total 1")).to_be_visible()
    page.get_by_role("link", name="Audit records").click()
    rows = page.locator("tbody tr")
    expect(rows.first).to_contain_text("evaluateerrorabsent")
    expect(rows.filter(has_text="total + 1").locator(".status")).to_have_text("ok")
    expect(rows.filter(has_text="onlooking")).to_have_count(0)

    page.get_by_label("Include what the console").check()
    expect(rows.first).to_contain_text("onlooking")
    page.get_by_label("Action").fill("evaluate")
    page.get_by_label("Outcome").select_option("error")
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_text([re.compile("evaluateerrorabsent")])


def test_a_link_that_is_not_yet_used_outlasts_a_reload(visit, broker):
    page = visit()
    page.goto(broker.cli("console", "--no-open").stdout.strip())
    page.get_by_role("button", name="Continue").wait_for()
    page.reload()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("banner")).to_contain_text("admin")
    assert page.url == f"{broker.url}/#/sessions"


@pytest.mark.slow
def test_an_error_goes_with_its_cause(visit, broker, agent):
    page, wrong = visit(refused=[400, 401, 502]), {"status": 502, "body": "Bad gateway"}
    alert = page.get_by_role("alert")
    page.goto(f"{broker.url}/#/tokens")
    page.get_by_label("Token").fill("dbk_wrong")
    page.keyboard.press("Enter")
    expect(alert).to_be_visible()
    page.get_by_label("Token").fill(broker.token)
    expect(alert).to_have_count(0)
    page.keyboard.press("Enter")

    page.get_by_role("button", name="New token").click()
    page.get_by_label("Name", exact=True).fill("never-made")
    page.get_by_label("Expires").fill("soon")
    page.keyboard.press("Enter")
    expect(alert).to_contain_text("An expiry is")
    page.get_by_label("Expires").fill("30d")
    expect(alert).to_have_count(0)
    page.keyboard.press("Escape")

    # A pane, and then a whole page, that an outage kept from loading.
    for path, place, part in (("audit?*", "audit", "tbody tr"), ("whoami", "connect", ".steps")):
        page.route(f"**/api/v1/{path}", lambda route: route.fulfill(**wrong))
        page.goto(f"{broker.url}/#/{place}")
        page.reload()
        expect(page.get_by_text("answered 502")).to_be_visible()
        page.unroute_all()
        expect(page.locator(part).first).to_be_visible()
        expect(page.get_by_text("answered 502")).to_have_count(0)


def test_every_thread_has_its_name(visit, agent):
    page = visit(agent.token, f"sessions/{session_of(agent.start(THREADS, 'here'))}")
    expect(page.get_by_label("Thread").get_by_role("option")).to_have_text(["MainThread", "kettle", "teapot"])
    page.goto(f"{agent.url}/#/sessions/{session_of(agent.start(PAUSES, 'first'))}")
    expect(pane(page, "Stack").locator("header")).to_have_text("StackMainThread")


def test_errors_give_no_advice_that_only_an_agent_can_follow(visit, agent):
    page = visit(agent.token, "recordings/s_absent:1")
    expect(page.get_by_role("alert").locator("p")).to_have_text(
        "There is no recording of s_absent:1: it was not recorded, or that has expired."
    )
    session = session_of(agent.start(PAUSES, record=["*"]))
    page.goto(f"{agent.url}/#/recordings/{session}:1?value=404")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^No variable.* 404 .*is searched.$"))


def test_every_page_and_tab_fits_a_phone(visit, broker):
    page = visit(broker.token, viewport=PHONE)
    tabs = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(tabs.last).to_have_text("Connect")
    for control in [*tabs.all(), *page.locator(".account button").all()]:
        expect(control).to_be_in_viewport(ratio=1)
    for tab in tabs.all():
        tab.click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(tab.inner_text())
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert overflow(page) == 0, tab.inner_text()

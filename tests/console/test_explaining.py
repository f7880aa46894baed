"""From a failing test to its cause, in a real browser."""

import re
import shutil
import signal
import zipfile

import httpx2
import pytest
from playwright.sync_api import expect

from tests.console.pages import PHONE, current_line, item, overflow, pane
from tests.console.test_access import API, look, signed_in
from tests.explaining.replies import explain
from tests.support.agent import connect, session_of
from tests.support.brokers import ROOT, eventually, free_port

FAILING = "test_mixed_teas_earn_the_discount"
SECRET = "made-up-key-0123456789"
PRICES = f"""
    API_KEY = "{SECRET}"

    def discounted(price):
        rate = 20 + len("<b>")  # @fault
        return price - rate
"""
TESTS = """
    from prices import discounted

    def test_the_discount():
        assert discounted(100) == 80

    class TestMore:
        def test_nothing(self):
            pass
"""


@pytest.fixture
def shop(project):
    project.write(PRICES, "prices.py")
    project.write(TESTS, "test_prices.py")
    return project


@pytest.mark.slow
@pytest.mark.parametrize(
    "look",
    [
        pytest.param({"viewport": PHONE, "color_scheme": "dark"}, id="phone-dark", marks=pytest.mark.smoke),
        pytest.param({"color_scheme": "light"}, id="desktop-light"),
    ],
)
def test_the_mouse_alone_leads_from_the_examples_test_to_its_fault(own_broker, visit, look):
    broker = own_broker(projects_dir=ROOT / "examples")
    page = visit(url=broker.url, **look)
    page.goto(broker.cli("console", "--no-open").stdout.strip())
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("link", name="Explain a failing test").click()
    page.get_by_role("radiogroup", name="Workspace").get_by_text("shop").click()
    assert overflow(page) == 0
    page.get_by_role("button", name=f"Explain {FAILING}").click()
    expect(pane(page, "Progress")).to_contain_text(FAILING)

    first = pane(page, "Suspects").get_by_role("button").first
    expect(first).to_contain_text("shop/catalog.py:23strong")
    expect(first).to_be_in_viewport()
    expect(pane(page, "The failure")).to_contain_text("expectedDecimal('21.00')gotDecimal('24.00')")
    expect(current_line(page)).to_contain_text('most suspect            category = row["category"].lower()')
    shades = [
        pane(page, "Source").locator(".line", has=page.locator(f"[data-line='{line}']"))
        for line in (3, 22, 23)
    ]
    assert len({row.evaluate("row => getComputedStyle(row).backgroundColor") for row in shades}) == 3
    assert overflow(page) == 0

    pane(page, "Suspects").get_by_role("button").nth(1).click()
    second = pane(page, "Suspects").locator(".chosen button code").inner_text()
    page.reload()
    expect(current_line(page)).to_contain_text(second)

    chain = pane(page, "From the fault to the failure")
    chain.get_by_role("button", name="more statements").click()
    steps = [
        (link.get_attribute("href"), link.locator("code").inner_text())
        for link in chain.get_by_role("link").all()
    ]
    assert steps[-1][1] == 'assert cart.total() == Decimal("21.00")'
    chain.get_by_role("link", name="catalog.py:23").click()
    expect(pane(page, "Variables")).to_contain_text(r"When this line has runcategory = 'tea\xa0'")
    expect(item(page, "^row ")).to_contain_text("'T-104'")
    assert overflow(page) == 0
    for href, code in steps:
        page.goto(f"{broker.url}/{href}")
        expect(current_line(page)).to_contain_text(code)

    # It left no session for an agent with the same token to stumble on, and it was audited as any run is.
    assert "no sessions" in broker.cli("call", "list_sessions").stdout
    assert f"test tests/test_checkout.py::{FAILING}" in {
        one["expression"] for one in broker.audit(action="start")
    }


@pytest.mark.slow
def test_an_explanation_outlasts_its_session_its_source_and_its_broker(own_broker, visit, shop, tmp_path):
    broker = own_broker(port=free_port())
    with connect(broker, shop) as agent:
        session = session_of(explain(agent, test="test_prices.py::test_the_discount"))
    shop.write("edited = True", "prices.py")
    broker.cli("backup", str(tmp_path / "backup.tar"))
    broker.stop(signal.SIGINT)
    shutil.rmtree(broker.data)
    broker.cli("restore", str(tmp_path / "backup.tar"))
    broker.start()

    page = visit(broker.token, url=broker.url)
    page.get_by_role("row", name=session).get_by_role("link", name="test_the_discount").click()
    page.get_by_role("link", name="Explanation").click()
    expect(pane(page, "Suspects")).to_contain_text("prices.py:")
    expect(pane(page, "Source")).to_contain_text('rate = 20 + len("<b>")')
    expect(pane(page, "Source").locator(".masked")).to_have_count(1)
    expect(page.locator("main b")).to_have_count(0)
    for stored in broker.data.glob("blobs/recordings/*"):
        with zipfile.ZipFile(stored) as archive:
            assert not any(SECRET.encode() in archive.read(name) for name in archive.namelist())
    # Each of its runs is listed as what it was.
    page.get_by_role("link", name="Recordings").click()
    programs = page.get_by_role("table", name="Recordings").locator("a.mono")
    expect(programs).to_have_text(["test test_prices.py::test_the_discount", "test test_prices.py"])


@pytest.mark.slow
def test_an_explanation_is_for_those_who_may_open_its_recording(broker, agent, shop):
    session = session_of(explain(agent, test="test_prices.py::test_the_discount"))
    guest, token = broker.new_user(role="observer", inspection="strict")
    owners, guests = signed_in(broker, agent.token), signed_in(broker, token)
    assert look(broker, owners, "look_at_explanation", session=session).json()["got"] == "77"
    assert look(broker, owners, "look_at_explanation", session=f"{session}:1").status_code == 404
    assert look(broker, guests, "look_at_explanation", session=session).status_code == 404

    broker.ask("PUT", f"/api/v1/sessions/{session}/shares/{guest}", agent.token)
    seen = look(broker, guests, "look_at_explanation", session=session).json()
    assert (seen["got"], seen["suspects"][0]["file"], seen["suspects"][0]["outputs"]) == (
        None,
        "prices.py",
        [],
    )
    origin = look(
        broker, guests, "look_at_origin", session=session, at=seen["at"], of="used", variable="discounted#1()"
    )
    assert {value["value"] for row in origin.json()["rows"] for value in row["values"]} == {None}

    broker.ask("DELETE", f"/api/v1/sessions/{session}/shares/{guest}", agent.token)
    assert look(broker, guests, "look_at_explanation", session=session).status_code == 404


@pytest.mark.slow
def test_a_test_that_passes_or_cannot_run_or_is_cancelled_says_so(visit, agent, shop):
    shop.write("import time\ndef test_waits():\n    time.sleep(600)", "test_slow.py")
    shop.write("package shop", "shop_test.go")
    page = visit(agent.token, f"explain?workspace={shop.name}")
    page.get_by_role("button", name="Explain TestMore::test_nothing").click()
    expect(page.get_by_role("heading", name="The test passed")).to_be_visible()

    page.go_back()
    page.get_by_role("button", name="Explain the first failure in shop_test.go").click()
    expect(pane(page, "Progress").get_by_role("alert")).to_contain_text("The test could not be run")

    page.go_back()
    page.get_by_role("button", name="Explain test_waits").click()
    expect(pane(page, "Progress").get_by_role("listitem").last).to_contain_text("recording the test")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("heading", name="Explain a failure")).to_be_visible()
    assert agent.rest("list_sessions").json()["sessions"] == []


def test_a_sign_in_runs_only_a_listed_test_and_only_with_the_role_and_scope(visit, broker, agent, shop):
    def ask(token, **body):
        return httpx2.post(f"{broker.url}{API}/explanations", headers=signed_in(broker, token), json=body)

    wanted = {"workspace": shop.name, "test": "test_prices.py"}
    observer, token = broker.new_user(role="observer")
    assert ask(token, **wanted).status_code == 403
    assert look(broker, signed_in(broker, token), "look_at_tests", workspace=shop.name).status_code == 403
    refused = eventually(lambda: broker.audit(user=observer, action="explain_failure"))
    assert [record["outcome"] for record in refused] == ["refused"]
    expect(visit(token, "explain").get_by_role("heading", name="Your role only reads")).to_be_visible()

    assert ask(broker.new_user(workspaces=["another"])[1], **wanted).status_code == 404
    for other in ({"test": "prices.py"}, {"test": "test_prices.py::absent"}, {"workspace": str(shop.root)}):
        assert ask(agent.token, **wanted | other).status_code == 404, other
    assert ask(agent.token, **wanted, args=["-x"]).status_code == 400

    session = session_of(agent.start("pass  # @here", "here"))
    ending = httpx2.delete(
        f"{broker.url}{API}/explanations/{session}", headers=signed_in(broker, agent.token)
    )
    assert ending.status_code == 403


def test_many_files_of_tests_are_paged_and_filtered(visit, agent, project):
    for number in range(25):
        project.write(f"def test_number_{number}():\n    pass", f"tests/test_{number:02}.py")
    page = visit(agent.token, f"explain?workspace={project.name}")
    tests = page.get_by_role("button", name=re.compile("^Explain test_number"))
    page.get_by_role("button", name="5 more files").click()
    expect(tests).to_have_count(25)
    page.get_by_label("Filter by file").fill("_24")
    expect(tests).to_have_count(1)

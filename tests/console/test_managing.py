"""Signing in, tokens, the audit log and the Connect page, in a real browser."""

import csv
import json
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support.agent import connect, session_of


def test_a_link_signs_in_once_and_leaves_no_secret_behind(visit, broker):
    link = broker.cli("console", "--no-open").stdout.strip()
    page, late = visit(), visit(refused=[401])
    for tab in (page, late):
        tab.goto(link)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("banner")).to_contain_text("admin")
    assert page.url == f"{broker.url}/#/sessions"
    assert page.evaluate("document.cookie") == ""
    assert broker.token not in json.dumps(page.context.storage_state())
    page.reload()
    expect(page.get_by_role("heading", name="Sessions", exact=True)).to_be_visible()

    late.get_by_role("button", name="Continue").click()
    expect(late.get_by_text("This link has been used")).to_be_visible()
    for wrong, advice in (("dbk_wrong", "token"), ("dbk_wrøng word", "one word")):
        late.get_by_label("Token").fill(wrong)
        late.keyboard.press("Enter")
        expect(late.get_by_role("alert")).to_contain_text(advice)


def test_an_admin_makes_a_token_and_revoking_it_signs_its_holder_out(visit, broker):
    page = visit(broker.token, "tokens", refused=[400])
    page.get_by_role("button", name="New token").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name", exact=True).fill("night-shift")
    dialog.get_by_label("Role").select_option("observer")
    dialog.get_by_label("Workspaces").fill("shop, billing-*")
    dialog.get_by_label("Expires").fill("soon")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_contain_text("An expiry is a duration")
    dialog.get_by_label("Expires").fill("30d")
    page.keyboard.press("Enter")
    token = page.get_by_role("group", name="the token").inner_text()
    page.get_by_role("button", name="Done").click()
    made = broker.whoami(token).json()
    assert (made["role"], made["workspaces"]) == ("observer", ["shop", "billing-*"])
    expect(page.get_by_text(token)).to_have_count(0)

    theirs = visit(token, "tokens", refused=[401])
    expect(theirs.get_by_role("rowheader")).to_have_text(["night-shift you"])
    expect(theirs.get_by_role("button", name="New token")).to_have_count(0)
    theirs.get_by_role("link", name="Sessions").click()
    page.get_by_role("button", name="Revoke night-shift").click()
    dialog.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("row", name="night-shift")).to_contain_text("revoked")
    expect(theirs.get_by_text("The token of night-shift has been revoked")).to_be_visible()
    expect(theirs.get_by_label("Token")).to_be_visible()


def test_the_audit_log_is_searched_exported_and_verified(visit, broker, agent):
    session = session_of(agent.start("x = 1\nx = 2  # @here", "here"))
    for tens in (100, 150, 200):
        agent.call("evaluate", expressions=[f"x + {number}" for number in range(tens, tens + 40)])
    page = visit(broker.token, "audit", refused=[400])
    chain, rows = page.get_by_role("region", name="Chain status"), page.locator("tbody tr")
    expect(chain).to_contain_text("The chain is intact")

    def search(**fields):
        for label, text in fields.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Search").click()

    search(Session=session, Action="evaluate")
    expect(rows.first).to_contain_text("x + 239")
    page.get_by_role("button", name="Show older records").click()
    expect(rows).to_have_count(120)
    search(Since="teatime")
    expect(page.get_by_role("alert")).to_contain_text("'teatime' is not a time")
    search(Since="1h", Text="x + 23")
    expect(rows).to_have_count(10)
    readers = {"JSON Lines": lambda lines: map(json.loads, lines), "CSV": csv.DictReader}
    for label, read in readers.items():
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Export {label}").click()
        records = list(read(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [record["expression"] for record in records] == [f"x + {number}" for number in range(230, 240)]

    stranger = visit(broker.new_user()[1], f"audit?session={session}")
    expect(stranger.get_by_role("heading", name="No records match")).to_be_visible()
    expect(stranger.get_by_role("region", name="Chain status")).to_have_count(0)

    with closing(sqlite3.connect(broker.data / "broker.db", isolation_level=None)) as database:
        edit = "UPDATE audit SET expression = ? WHERE expression = ?"
        database.execute(edit, ("edited", "x + 239"))
        try:
            page.get_by_role("button", name="Verify again").click()
            expect(chain).to_contain_text("The chain is broken")
        finally:
            database.execute(edit, ("x + 239", "edited"))


def test_the_connect_page_gives_a_configuration_that_works(visit, broker):
    page = visit(broker.token, "connect", permissions=["clipboard-read", "clipboard-write"])
    configuration = page.get_by_role("group", name="the configuration")
    expect(configuration).to_be_visible()  # `all` does not wait for the page
    for client in page.get_by_role("radiogroup").locator("label").all():
        client.click()
        expect(configuration).to_contain_text(broker.url)
        assert broker.token not in page.content()
    page.get_by_label("Tool names").select_option("intellij")
    expect(configuration).to_contain_text("/mcp/intellij")
    page.get_by_role("button", name="Copy the configuration").click()
    expect(page.get_by_text("Copied")).to_be_attached()
    (server,) = json.loads(page.evaluate("navigator.clipboard.readText()"))["mcpServers"].values()
    assert server["headers"] == {"Authorization": "Bearer YOUR_TOKEN"}
    with connect(broker, path=server["url"].removeprefix(broker.url)) as agent:
        agent.call("ping")


def test_the_theme_follows_the_system_until_one_is_chosen(visit, broker):
    page = visit(broker.token, "no/such/page", color_scheme="dark")
    expect(page.get_by_role("alert")).to_contain_text("The console has no page at this address.")
    body, dark, light = page.locator("body"), "rgb(14, 16, 20)", "rgb(246, 247, 249)"
    expect(body).to_have_css("background-color", dark)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    expect(body).to_have_css("background-color", light)

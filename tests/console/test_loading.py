"""The page's own files do not always arrive."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

UNLOADED = "The console has not loaded"


def drop(page, name, times):
    """Returns the requests for the file, of which the first `times` fail."""
    asked = []

    def answer(route):
        asked.append(route.request.url)
        route.abort() if len(asked) <= times else route.continue_()

    page.route(f"**/console/{name}", answer)
    return asked


def forgive_drops(page):
    page.troubles[:] = [trouble for trouble in page.troubles if "net::ERR_FAILED" not in str(trouble)]


@pytest.mark.parametrize("name", ["main.js", "tree.js", "theme.js", "base.css"])
def test_a_dropped_file_is_loaded_again_and_a_link_still_signs_in(visit, broker, name):
    page = visit()
    asked = drop(page, name, times=2)
    page.goto(broker.cli("console", "--no-open").stdout.strip(), wait_until="commit")
    while len(asked) < 3:
        page.wait_for_event("load")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("banner")).to_contain_text("admin")
    expect(page.get_by_text(UNLOADED)).to_have_count(0)
    assert (page.url, len(asked)) == (f"{broker.url}/#/sessions", 3)
    forgive_drops(page)


def test_a_file_that_never_arrives_ends_in_advice(visit, broker):
    page = visit()
    asked = drop(page, "main.js", times=100)
    page.goto(broker.url, wait_until="commit")
    while len(asked) < 4:
        page.wait_for_event("load")
    expect(page.get_by_text(UNLOADED)).to_be_visible()
    # The count of reloads is cleared only when the page gives up.
    page.wait_for_load_state()
    assert (page.evaluate("history.state"), len(asked)) == (None, 4)
    forgive_drops(page)

import os
import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.agent import connect
from tests.support.browsers import chromium, find_chromium, sign_in
from tests.teams.conftest import TeamBroker

# It only keeps a failure from hanging.
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)

# Chromium logs each refusal. These are of a stop or a session that ended while it was being read.
_RACES = re.compile(r"Failed to load resource: .* 40[49] .*/api/v1/console/look/")


@pytest.fixture(scope="package")
def broker(tmp_path_factory, projects):
    team = TeamBroker(tmp_path_factory.mktemp("console"), projects)
    try:
        yield team.start()
    finally:
        team.stop()


@pytest.fixture(scope="package")
def browser():
    if not find_chromium() and os.environ.get("CI") != "true":
        pytest.skip("no Chromium is on PATH or named in CHROMIUM, so the console's pages were not tested")
    with chromium() as running:
        yield running


@pytest.fixture
def agent(broker, project):
    """A developer of its own, so that the lists hold only what the test made."""
    name, token = broker.new_user()
    with connect(broker, project, token) as connected:
        connected.name = name
        yield connected
        connected.stop_all()


@pytest.fixture
def visit(browser, broker, agent):
    """Opens the console in a new profile. Any error, policy violation or foreign request fails the test.

    `refused` has the statuses that the test means to meet, and `url` is another broker's. It takes `agent` so
    that the pages close before that fixture stops the sessions that they show.
    """
    troubles = []

    def open_page(token=None, place=None, refused=(), url=None, **options):
        url = url or broker.url

        def on_message(message):
            text = f"{message.text} {message.location['url']}"
            is_meant = any(f"responded with a status of {refusal} " in text for refusal in refused)
            if message.type in ("error", "warning") and not is_meant and not _RACES.match(text):
                troubles.append(text)

        def on_request(request):
            if not request.url.removeprefix("blob:").startswith(f"{url}/"):
                troubles.append(request.url)

        page = contexts.enter_context(browser.new_context(**options)).new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("console", on_message)
        page.on("request", on_request)
        page.on("pageerror", troubles.append)
        page.troubles = troubles
        if token:
            sign_in(page, f"{url}/#/{place or ''}", token)
        return page

    with ExitStack() as contexts:
        yield open_page
    assert troubles == []

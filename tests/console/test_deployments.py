"""The console in a real browser, with an OIDC issuer, under TLS, and through a second replica."""

import time

import pytest
from playwright.sync_api import expect

from tests.console.pages import current_line, item, pane
from tests.console.test_explaining import shop  # noqa: F401
from tests.support.agent import connect, session_of
from tests.support.brokers import free_port
from tests.support.servers import private_authority
from tests.teams.issuer import running_issuer

pytestmark = pytest.mark.slow

PAUSES = "def main():\n    tea = 'sencha'\n    return tea  # @here\nmain()"


def test_an_issuers_token_signs_in_with_its_name_and_role(own_broker, visit, project, tmp_path):
    authority, certificate = private_authority(tmp_path)
    with running_issuer(certificate) as issuer:
        port = free_port()
        issuer.audience = url = f"http://127.0.0.1:{port}"
        roles = {"oidc_role_claim": "realm.groups", "oidc_roles": "support=observer, engineers=developer"}
        broker = own_broker(port=port, public_url=url, ca_file=authority, oidc_issuer=issuer.url, **roles)
        token = issuer.token()
        with connect(broker, project, token) as agent:
            agent.start(PAUSES, "here")
        page = visit(token, url=url)
        expect(page.get_by_role("banner")).to_contain_text("oidc:adadeveloper")
        page.get_by_role("link", name="main.py").click()
        expect(item(page, "^tea 'sencha'")).to_be_visible()
        assert token not in str(page.context.storage_state())
        page.close()

        other = visit(url=url, refused=[401])
        other.goto(url)

        def sign_in(token):
            other.get_by_label("Token").fill(token)
            other.get_by_role("button", name="Sign in").click()

        sign_in(issuer.token(aud="https://another.example"))
        expect(other.get_by_role("alert")).to_contain_text("aud")
        sign_in(issuer.token(sub="grace", realm={"groups": ["support"]}))
        expect(other.get_by_role("banner")).to_contain_text("oidc:graceobserver")
        expect(other.get_by_role("heading", name="No live sessions")).to_be_visible()
        other.get_by_role("button", name="Sign out").click()
        sign_in(issuer.token(exp=time.time() - 600))
        expect(other.get_by_role("alert")).to_contain_text("expired")
    assert {"oidc:ada", "oidc:grace"} == {record["user"] for record in broker.audit(action="sign_in")}


def test_under_tls_the_browser_keeps_the_cookie_to_this_host_and_to_tls(own_broker, visit, tmp_path):
    broker = own_broker(tls_cert_file=private_authority(tmp_path)[1])
    url = broker.url.replace("127.0.0.1", "localhost")
    page = visit(broker.token, url=url, ignore_https_errors=True)
    (cookie,) = page.context.cookies()
    assert cookie["name"].startswith("__Host-debug-broker-")
    kept = {name: cookie[name] for name in ("secure", "httpOnly", "sameSite", "domain", "path")}
    assert kept == {
        "secure": True,
        "httpOnly": True,
        "sameSite": "Strict",
        "domain": "localhost",
        "path": "/",
    }
    page.reload()
    page.get_by_role("link", name="Connect", exact=True).click()
    expect(page.get_by_role("group", name="the configuration")).to_contain_text(f"{url}/mcp")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("You are signed out.")).to_be_visible()
    assert page.context.cookies() == []


@pytest.mark.container
def test_a_second_replica_shows_explains_and_walks(replica_settings, own_broker, visit, shop):  # noqa: F811
    one, other = (own_broker(replica_address=f"127.0.0.1:{free_port()}", **replica_settings) for _ in "12")
    page = visit(url=other.url)
    page.goto(one.cli("console", "--no-open").stdout.strip().replace(one.url, other.url))
    page.get_by_role("button", name="Continue").click()
    with connect(one, shop) as agent:
        session = session_of(agent.start(PAUSES, "here"))
        page.get_by_role("link", name="main.py").click()
        expect(item(page, "^tea 'sencha'")).to_be_visible()
        agent.call("set_variable", name="tea", value="'assam'")
        expect(item(page, "^tea changed to 'assam'")).to_be_visible()

        # The first replica has this user's sessions, so it makes the explanation too.
        page.goto(f"{other.url}/#/explain?workspace={shop.name}")
        page.get_by_role("button", name="Explain test_the_discount").click()
        expect(pane(page, "The failure")).to_contain_text("expected80got77")
        assert len({record["detail"]["replica"] for record in one.audit(action="start")}) == 1
        page.get_by_role("link", name="Walk the recording").click()
        page.get_by_role("button", name="Back a line").click()
        expect(current_line(page)).to_contain_text("return price - rate")
        item(page, "^rate 23").locator(".value").click()
        expect(pane(page, "Origin of rate")).to_contain_text("prices.py:4")
        agent.call("stop_debugging", session=session)

    one.stop()
    page.get_by_role("link", name="Explanation").click()
    expect(pane(page, "Source")).to_contain_text("return price - rate")
    page.get_by_role("link", name="Sessions").click()
    expect(page.get_by_role("table", name="Ended sessions")).to_contain_text(session)
    page.close()

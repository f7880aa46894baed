import itertools

import httpx2
import pytest

from tests.support.brokers import HostBroker, free_port
from tests.support.servers import private_authority
from tests.teams.issuer import running_issuer

_numbers = itertools.count(1)


class TeamBroker(HostBroker):
    """Loopback is its proxy, so a test says where a request comes from with X-Forwarded-For."""

    def __init__(self, folder, projects, **settings):
        super().__init__(folder, projects, **{"trusted_proxies": "127.0.0.1", **settings})
        self.http = httpx2.Client(timeout=90)

    def ask(self, method, path, token, headers=None, **options):
        authorization = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(method, self.url + path, headers=authorization | (headers or {}), **options)

    def tool(self, name, token, /, **arguments):
        return self.ask("POST", f"/api/v1/tools/{name}", token, json=arguments)

    def whoami(self, token, address=None):
        return self.ask("GET", "/api/v1/whoami", token, address and {"X-Forwarded-For": address})

    def new_user(self, **fields):
        """A new name, and its token."""
        name = f"user{next(_numbers)}"
        made = self.ask("POST", "/api/v1/tokens", self.token, json={"name": name, **fields})
        assert made.status_code == 201, made.text
        return name, made.json()["token"]

    def stop_sessions(self, token):
        for session in self.tool("list_sessions", token).json()["sessions"]:
            assert self.tool("stop_debugging", token, session=session["session"]).status_code == 200

    def stop(self):
        self.http.close()
        super().stop()


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return private_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="package")
def issuer(authority):
    with running_issuer(authority[1]) as running:
        yield running


@pytest.fixture(scope="package")
def broker(tmp_path_factory, projects, issuer, authority):
    port = free_port()
    issuer.audience = f"http://127.0.0.1:{port}"
    team = TeamBroker(
        tmp_path_factory.mktemp("team"),
        projects,
        port=port,
        public_url=issuer.audience,
        log_level="debug",
        ca_file=authority[0],
        oidc_issuer=issuer.url,
        oidc_role_claim="realm.groups",
        oidc_roles="support=observer, engineers=developer, operators=admin",
        oidc_scopes="openid, debug",
        oidc_refetch_seconds=0.05,
    )
    try:
        yield team.start()
    finally:
        team.stop()

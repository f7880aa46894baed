import asyncio
import base64
import hmac
import json
import ssl
import time
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from mcp.client.auth.utils import extract_resource_metadata_from_www_auth
from mcp.shared.auth import ProtectedResourceMetadata

from broker.api.oauth import ResourceServer
from broker.auth import issuer_keys
from broker.auth.issuer_keys import IssuerKeys
from broker.auth.oidc import Oidc, user_name
from broker.errors import InvalidRequest, Unauthenticated, Unavailable
from broker.settings import Settings, load_settings
from tests.support.agent import connect
from tests.support.brokers import eventually, free_port
from tests.teams.issuer import new_key, running_issuer

RESOURCE = "https://broker.example"


def refusal(broker, token):
    reply = broker.whoami(token, "192.0.2.2")
    assert reply.status_code == 401, reply.text
    assert 'error="invalid_token"' in reply.headers["WWW-Authenticate"]
    return reply.json()["error"]["message"]


def test_a_good_token_debugs_under_its_own_name(broker, issuer, project):
    with connect(broker, project, issuer.token(aud=f"{broker.url}/mcp")) as agent:
        agent.start("x = 41\npass  # @here", "here")
        assert agent.value("x + 1") == "42"
        agent.stop_all()
    assert ("oidc:ada", "x + 1") in [(record["user"], record["expression"]) for record in broker.audit()]
    assert broker.whoami(issuer.token("ec", aud=["other", broker.url])).json()["name"] == "oidc:ada"


@pytest.mark.parametrize("path", ["/mcp", "/mcp/intellij/sse", "/api/v1/whoami"])
def test_a_client_without_a_token_is_led_to_the_issuer(broker, issuer, path):
    refused = broker.ask("GET", path, None)
    assert 'scope="openid debug"' in refused.headers["WWW-Authenticate"]
    assert "error=" not in refused.headers["WWW-Authenticate"]
    found = broker.http.get(extract_resource_metadata_from_www_auth(refused))
    metadata = ProtectedResourceMetadata.model_validate_json(found.content)
    assert [str(server) for server in metadata.authorization_servers] == [issuer.url]
    assert found.json()["resource"] == broker.url + (path if path.startswith("/mcp") else "")
    assert broker.whoami(issuer.token(aud=found.json()["resource"])).status_code == 200


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"iat": 1000, "exp": 2000}, "expired at 1970"),
        ({"exp": None}, "no `exp` claim"),
        ({"exp": "never"}, "not a well-formed JWT"),
        ({"exp": 1e300}, "not a well-formed JWT"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"aud": "https://other.example"}, "another audience"),
        ({"aud": None}, "no `aud` claim"),
        ({"iss": "https://other.example/realm"}, "its issuer is not"),
        ({"iss": None}, "its issuer is not"),
        ({"sub": None}, "no `sub` claim"),
    ],
    ids=str,
)
def test_a_token_with_a_wrong_claim_is_refused(broker, issuer, claims, why):
    assert why in refusal(broker, issuer.token(**claims))


def test_a_token_that_the_issuer_did_not_sign_is_refused(broker, issuer):
    def encoded(part):
        return base64.urlsafe_b64encode(part).rstrip(b"=").decode()

    claims, rsa = issuer.claims(), issuer.keys["rsa"][1]
    assert "not signed with RS256 or ES256" in refusal(broker, jwt.encode(claims, None, "none"))
    assert "not signed with" in refusal(broker, jwt.encode(claims, rsa, "PS256", {"kid": "rsa"}))
    signed = ".".join(encoded(json.dumps(part).encode()) for part in ({"alg": "HS256", "kid": "rsa"}, claims))
    public = rsa.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    with_public_key = f"{signed}.{encoded(hmac.digest(public, signed.encode(), 'sha256'))}"
    assert "not signed with" in refusal(broker, with_public_key)
    for headers in ({"kid": "ec"}, {"kid": "rsa"}, {"kid": "unknown"}, None):
        forged = jwt.encode(claims, new_key("ES256"), "ES256", headers)
        assert "none of the issuer's keys" in refusal(broker, forged)
    assert "none of the issuer's keys" in refusal(broker, issuer.token().rpartition(".")[0] + ".")
    assert "not a well-formed JWT" in refusal(broker, "a.b.c")


def test_claims_give_the_highest_role_or_none(broker, issuer):
    def asked(groups):
        return broker.whoami(issuer.token(realm={"groups": groups}))

    assert asked(["support", "operators", {"odd": 1}]).json()["role"] == "admin"
    assert asked("openid support").json()["role"] == "observer"
    for groups in (["admin"], "engineers-alumni", None):
        assert asked(groups).status_code == 403
    assert 'error="insufficient_scope"' in asked([]).headers["WWW-Authenticate"]


def test_an_issuers_user_is_never_a_tokens(broker, issuer):
    assert broker.whoami(issuer.token(sub="admin")).json()["name"] == "oidc:admin"
    assert broker.ask("POST", "/api/v1/tokens", broker.token, json={"name": "oidc:ada"}).status_code == 400
    claimed = ["a" * 59, "a" * 60, "a" * 61, "a b", "a/b", "a_b", "é", "\ud800", "\ud801"]
    claimed.append(user_name("a b").removeprefix("oidc:"))
    names = {user_name(claim) for claim in claimed}
    assert len(names) == len(claimed)
    assert all(len(name.encode()) <= 64 for name in names)


def test_revoking_a_user_ends_the_tokens_issued_so_far(broker, issuer):
    before = issuer.token(sub="leaver")
    assert broker.ask("DELETE", "/api/v1/tokens/oidc:leaver", broker.token).status_code == 204
    assert "has been revoked" in refusal(broker, before)
    assert "knows no such token" in refusal(broker, "oidc:leaver")
    assert broker.whoami(issuer.token(sub="leaver", iat=time.time() + 1)).status_code == 200


def test_a_rotated_key_is_taken_up_and_the_old_one_dropped(broker, issuer):
    issuer.keys["old"] = ("ES256", new_key("ES256"))
    old = issuer.token("old")
    eventually(lambda: broker.whoami(old, "192.0.2.3").status_code == 200)
    issuer.keys["new"] = ("ES256", new_key("ES256"))
    del issuer.keys["old"]
    eventually(lambda: broker.whoami(issuer.token("new"), "192.0.2.3").status_code == 200)
    assert "none of the issuer's keys" in refusal(broker, old)


def test_with_the_issuer_down_known_keys_work_and_others_wait_for_it(broker, issuer):
    assert broker.whoami(issuer.token()).status_code == 200
    issuer.keys["later"] = ("ES256", new_key("ES256"))
    issuer.is_down = True
    try:
        eventually(lambda: broker.whoami(issuer.token("later"), "192.0.2.4").status_code == 503)
        assert broker.whoami(issuer.token()).status_code == 200
        assert broker.whoami(broker.token).status_code == 200
    finally:
        issuer.is_down = False
    eventually(lambda: broker.whoami(issuer.token("later")).status_code == 200)
    assert "cannot fetch the OIDC issuer's keys" in broker.log.read_text()


@pytest.fixture
def own_issuer():
    with running_issuer() as running:
        running.audience = RESOURCE
        yield running


def verifier(url, **changes):
    settings = Settings(public_url=RESOURCE, oidc_issuer=url, oidc_default_role="observer", **changes)
    return Oidc(settings, IssuerKeys(url, settings, ssl.create_default_context()), [RESOURCE])


async def test_unknown_keys_cause_one_fetch_however_many_they_are(own_issuer):
    oidc, key = verifier(own_issuer.url, oidc_refetch_seconds=3600), new_key("ES256")
    forged = [jwt.encode(own_issuer.claims(), key, "ES256", {"kid": str(number)}) for number in range(20)]
    for _ in range(2):
        results = await asyncio.gather(*map(oidc.grant, forged), return_exceptions=True)
        assert {type(result) for result in results} == {Unauthenticated}
    assert (await oidc.grant(own_issuer.token())).caller.role == "observer"
    assert own_issuer.key_fetches == 1


async def test_a_withdrawn_key_goes_when_the_keys_are_old(own_issuer):
    oidc = verifier(own_issuer.url, oidc_keys_seconds=1e-9, oidc_refetch_seconds=1e-9)
    token = own_issuer.token()
    await oidc.grant(token)
    own_issuer.is_down = True
    await oidc.grant(token)
    own_issuer.is_down = False
    del own_issuer.keys["rsa"]
    with pytest.raises(Unauthenticated, match="none of the issuer's keys"):
        for _ in range(1000):  # until the fetch that shows the issuer to be back has ended
            await oidc.grant(token)
            await asyncio.sleep(0.05)


async def test_keys_outlast_an_issuer_that_is_down_by_six_hours(own_issuer, monkeypatch):
    oidc, token = verifier(own_issuer.url, oidc_keys_seconds=300), own_issuer.token()
    await oidc.grant(token)
    own_issuer.is_down = True
    now = time.monotonic() + 6 * 3600
    monkeypatch.setattr(issuer_keys, "time", SimpleNamespace(monotonic=lambda: now))
    assert (await oidc.grant(token)).caller.role == "observer"
    now += 301
    with pytest.raises(Unavailable, match="cannot be fetched"):
        await oidc.grant(token)


async def test_an_issuers_clock_may_be_a_minute_ahead(own_issuer):
    oidc = verifier(own_issuer.url)
    assert (await oidc.grant(own_issuer.token(nbf=time.time() + 60))).caller.role == "observer"
    with pytest.raises(Unauthenticated, match="not valid yet"):
        await oidc.grant(own_issuer.token(nbf=time.time() + 75))


async def test_a_plain_oauth_server_and_other_claims_will_do(own_issuer):
    own_issuer.metadata_path = "/.well-known/oauth-authorization-server/realm"
    oidc = verifier(
        own_issuer.url,
        oidc_audiences="api://broker",
        oidc_user_claim="email",
        oidc_role_claim="https://team.example/roles",
        oidc_roles="lead=admin",
    )
    claims = {"aud": "api://broker", "email": "ada@team.example", "https://team.example/roles": ["lead"]}
    caller = (await oidc.grant(own_issuer.token(**claims))).caller
    assert (caller.name, caller.role) == ("oidc:ada@team.example", "admin")
    for change, why in [({"email_verified": False}, "not verified"), ({"aud": RESOURCE}, "another audience")]:
        with pytest.raises(Unauthenticated, match=why):
            await oidc.grant(own_issuer.token(**claims | change))


@pytest.mark.parametrize("metadata", [{"issuer": "http://localhost/other"}, {"jwks_uri": "file:///keys"}])
async def test_an_issuer_with_wrong_metadata_gives_no_keys(own_issuer, metadata):
    own_issuer.metadata = metadata
    with pytest.raises(Unavailable):
        await verifier(own_issuer.url).grant(own_issuer.token())
    assert own_issuer.key_fetches == 0


async def test_an_issuer_that_is_unreachable_or_untrusted_gives_no_keys(own_issuer, issuer):
    for url in (f"http://127.0.0.1:{free_port()}", issuer.url):
        with pytest.raises(Unavailable, match="cannot be fetched"):
            await verifier(url).grant(own_issuer.token(iss=url))


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"public_url": None}, "needs BROKER_PUBLIC_URL"),
        ({"public_url": f"{RESOURCE}/debug"}, "with no path"),
        ({"oidc_issuer": "http://issuer.example"}, "must begin with https://"),
        ({"oidc_roles": None}, "Set BROKER_OIDC_ROLES"),
        ({"oidc_roles": "engineers=root"}, "BROKER_OIDC_ROLES"),
        ({"oidc_algorithms": "HS256"}, "BROKER_OIDC_ALGORITHMS"),
        ({"oidc_algorithms": "none"}, "BROKER_OIDC_ALGORITHMS"),
        ({"trusted_proxies": "proxy.example"}, "BROKER_TRUSTED_PROXIES"),
    ],
    ids=str,
)
def test_settings_that_cannot_work_are_refused(changes, advice):
    good = {"public_url": RESOURCE, "oidc_issuer": "https://issuer.example", "oidc_roles": "a=admin"}
    assert load_settings(**good).allowed_hosts == ["broker.example"]
    with pytest.raises(InvalidRequest, match=advice):
        load_settings(**good | changes)


ENTRA_API = "6e74172b-be56-4843-9ff4-e66a39bb12e3"


@pytest.mark.parametrize(
    ("by_default", "when_set_up", "settings"),
    [
        pytest.param(
            {"aud": "account"},
            {"aud": [f"{RESOURCE}/mcp", "account"], "realm_access": {"roles": ["offline_access", "lead"]}},
            {"oidc_role_claim": "realm_access.roles"},
            id="keycloak",
        ),
        pytest.param(
            {"aud": f"api://{ENTRA_API}"},
            {"aud": ENTRA_API, "oid": "0f3c", "roles": ["lead"]},
            {"oidc_audiences": ENTRA_API, "oidc_role_claim": "roles", "oidc_user_claim": "oid"},
            id="entra",
        ),
        pytest.param(
            {"aud": "https://team.auth0.example/userinfo"},
            {"aud": [f"{RESOURCE}/mcp", "https://team.auth0.example/userinfo"], "permissions": ["lead"]},
            {"oidc_role_claim": "permissions"},
            id="auth0",
        ),
    ],
)
async def test_each_issuers_token_works_once_it_is_set_up_as_the_guide_says(
    own_issuer, by_default, when_set_up, settings
):
    usual = {"public_url": RESOURCE, "oidc_issuer": own_issuer.url, "oidc_roles": "lead=admin"}
    oidc = ResourceServer(Settings(**usual, **settings), ["/mcp"]).oidc
    with pytest.raises(Unauthenticated, match=r"BROKER_OIDC_AUDIENCES; see docs/oidc\.md"):
        await oidc.grant(own_issuer.token(**when_set_up | by_default))
    assert (await oidc.grant(own_issuer.token(**when_set_up))).caller.role == "admin"

"""Each test runs on the real SDK with a scripted adapter, which lets the program run undebugged, and again
with a real netcoredbg if the archive folder has one. Only then are stops asserted.
"""

import base64
import json

import pytest

from tests.languages.dotnet import ended, package, with_scripted_adapter
from tests.languages.sample import archives
from tests.support.agent import headline, session_of
from tests.support.brokers import HostBroker
from tests.support.servers import private_authority, web_server


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return private_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="package")
def feed(authority):
    def answer(request):
        if request.headers.get("Authorization") != f"Basic {base64.b64encode(b'ada:made-up').decode()}":
            return 401, {"WWW-Authenticate": 'Basic realm="feed"'}, b""
        if request.path.endswith(".nupkg"):
            return 200, {}, package("Made", request.path.split("/")[-2])
        resources = [{"@id": f"{server.url}/packages/", "@type": "PackageBaseAddress/3.0.0"}]
        pages = {
            "/index.json": {"version": "3.0.0", "resources": resources},
            "/packages/made/index.json": {"versions": ["1.0.0", "1.5.0", "2.0.0"]},
        }
        return (
            (200, {}, json.dumps(pages[request.path]).encode()) if request.path in pages else (404, {}, b"")
        )

    with web_server(answer, authority[1]) as server:
        yield server


@pytest.fixture(scope="package", params=["scripted", "real"])
def broker(request, tmp_path_factory, projects, python_image, feed, authority):
    is_real = request.param == "real"
    if is_real and not (archives() / "netcoredbg.tar.gz").exists():
        pytest.skip("no registry carries netcoredbg; put its release in BROKER_ADAPTER_ARCHIVES to run these")
    served = HostBroker(
        tmp_path_factory.mktemp("csharp"),
        projects,
        "docker",
        adapter_archives=archives()
        if is_real
        else with_scripted_adapter(tmp_path_factory.mktemp("archives")),
        mirrors=f"csharp=https://ada:made-up@{feed.address}/index.json",
        ca_file=authority[0],
    )
    served.is_real = is_real
    served.image = served.cli("images", "build", "csharp").stdout.split()[-1]
    try:
        yield served.start()
    finally:
        served.stop()


@pytest.fixture
def past(agent, broker, project):
    """Checks the stop that a real adapter makes, and returns the report of the run's end."""

    def go(reply, marker, *shown):
        reply = ended(agent, reply)
        if broker.is_real:
            assert f"paused at {project.place(marker)} in " in headline(reply), reply
            assert all(text in reply for text in shown), reply
            reply = ended(agent, agent.call("resume", session=session_of(reply), wait_seconds=50))
        return reply

    return go

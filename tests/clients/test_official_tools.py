"""The MCP project's own conformance suite and Inspector, against a real broker."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import npm
from tests.support.brokers import ROOT
from tests.support.servers import web_server

pytestmark = pytest.mark.slow

OLDER, NEWEST = "2025-11-25", "2026-07-28"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tools = npm.install(
        "@modelcontextprotocol/conformance@0.2.0-alpha.12", "@modelcontextprotocol/inspector@2.12.0"
    )
    home = tmp_path_factory.mktemp("home")

    def run(*command):
        env = {"PATH": tools.path, "HOME": str(home)}
        return subprocess.run(command, env=env, cwd=home, capture_output=True, text=True, timeout=120)

    return run


@contextmanager
def with_token(broker):
    """The suite cannot send one. All else, Host and Origin too, is passed on as it came."""

    def answer(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection(broker.url.removeprefix("http://"))) as upstream:
            upstream.putrequest(request.command, request.path, skip_host=True, skip_accept_encoding=True)
            for name, value in [*request.headers.items(), ("Authorization", f"Bearer {broker.token}")]:
                upstream.putheader(name, value)
            upstream.endheaders(body)
            reply = upstream.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name.lower() != "content-length"}
            return reply.status, kept, reply.read()

    with web_server(answer) as server:
        yield server.url


# The other scenarios need the suite's own tools and prompts, or features that the broker does not declare.
SCENARIOS = {
    OLDER: ["server-initialize", "ping", "tools-list", "prompts-list", "dns-rebinding-protection"],
    NEWEST: [
        "server-stateless", "server-sse-multiple-streams", "tools-list", "prompts-list", "caching",
        "http-header-validation", "dns-rebinding-protection",
    ],
}  # fmt: skip
# So do these checks within the scenarios above: two call a tool of the suite's, and two list resources.
INAPPLICABLE = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
}


@pytest.mark.parametrize(
    ("path", "version", "scenario"),
    [
        *(("/mcp", version, name) for version, names in SCENARIOS.items() for name in names),
        *((f"/mcp/{dialect}", NEWEST, "tools-list") for dialect in ("debugmcp", "dotnet", "intellij")),
    ],
)
def test_conformance(run, process_broker, tmp_path, path, version, scenario):
    with with_token(process_broker) as url:
        options = ["--url", url + path, "--spec-version", version, "--scenario", scenario, "-o", tmp_path]
        done = run("conformance", "server", *options)
    checks = [check for file in tmp_path.glob("*/checks.json") for check in json.loads(file.read_text())]
    assert any(check["status"] == "SUCCESS" for check in checks), done.stdout + done.stderr
    troubled = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
    assert [check for check in troubled if check["id"] not in INAPPLICABLE] == []


@pytest.fixture
def inspect(run, own_broker):
    broker = own_broker(projects_dir=ROOT / "examples")

    def inspect(path, era, method, *options):
        over_http = [
            broker.url + path,
            "--header",
            f"Authorization: Bearer {broker.token}",
            "--stored-auth-only",
        ]
        on_stdio = [Path(sys.executable).with_name("debug-broker"), "connect"]
        on_stdio += ["-e", f"BROKER_DATA_DIR={broker.data}", "--cwd", ROOT / "examples/shop"]
        over_http += ["--transport", "sse" if path.endswith("sse") else "http"]
        target = on_stdio if path == "connect" else over_http
        done = run("mcp-inspector", "--cli", *target, "--protocol-era", era, "--method", method, *options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout), done.stderr

    return inspect


@pytest.mark.parametrize(
    ("path", "era"), [("/mcp", "legacy"), ("/mcp", "modern"), ("/mcp/sse", "legacy"), ("connect", "modern")]
)
def test_the_inspector_debugs_the_example(inspect, path, era):
    def call(tool, **arguments):
        pairs = [
            f"{name}={argument if isinstance(argument, str) else json.dumps(argument)}"
            for name, argument in arguments.items()
        ]
        result, _ = inspect(path, era, "tools/call", "--tool-name", tool, "--tool-arg", *pairs)
        return result["content"][0]["text"]

    stopped = call(
        "start_debugging",
        test="tests/test_checkout.py::test_mixed_teas_earn_the_discount",
        breakpoints=[{"file": "shop/cart.py", "text": "if packs[category] >= needed"}],
        wait_seconds=50,
    )
    assert "paused at shop/cart.py" in stopped
    assert "'tea\\xa0'" in call("evaluate", expressions=["list(packs)"])
    assert "(step)" in call("resume", action="step_over")
    assert "closed" in call("stop_debugging", session=stopped.split()[0])


def test_the_inspector_finds_every_schema_portable(inspect):
    for path in ("/mcp", "/mcp/debugmcp", "/mcp/dotnet", "/mcp/intellij"):
        listed, findings = inspect(path, "modern", "tools/list", "--strict")
        assert len(listed["tools"]) >= 15
        assert findings == ""

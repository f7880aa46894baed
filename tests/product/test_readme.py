"""The README's commands and transcript, as they are written; and the links between the pages."""

import json
import re
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.agent import connect
from tests.support.brokers import ROOT, clean_environment, free_port

README = (ROOT / "README.md").read_text()
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(language):
    return [body for kind, body in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", README) if kind == language]


@pytest.mark.container
@pytest.mark.slow
def test_the_commands_work_and_the_transcript_is_real(checkout):
    port = free_port()
    env = clean_environment(port=port) | {"COMPOSE_PROJECT_NAME": f"debug-broker-test-{port}"}

    def shell(line):
        done = subprocess.run(
            line, shell=True, cwd=checkout, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, line + done.stdout + done.stderr
        return done.stdout

    # This is a part of `make test`, so that one is only asked what it would do.
    lines = "".join(blocks("sh")).replace("make test", "make -n test").splitlines()
    try:
        said = "".join(map(shell, lines))
        assert "records verify" in said and "pytest -n" in said and "/#/link/" in said
        url, token = re.search(r'"url": "(.*?)/mcp".*?"Bearer (.*?)"', said, re.DOTALL).groups()
        with connect(SimpleNamespace(url=url, token=token)) as agent:
            for block in blocks(""):
                for tool, arguments, shown in re.findall(r"(?ms)^> (\w+) (.*?\})\n(.*?)(?=^> |\Z)", block):
                    reply = agent.settled(agent.call(tool, **json.loads(arguments)))
                    parts = [part.strip() for part in re.split(r"\n|…|\bs_\w{6}", shown)]
                    assert re.search(".*".join(map(re.escape, filter(None, parts))), reply, re.DOTALL), reply
                agent.stop_all()
    finally:
        shell("docker compose down --volumes")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)$", re.sub(r"(?ms)^```.*?^```$", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in README] == []

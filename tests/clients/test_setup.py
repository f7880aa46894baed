"""Finding clients, choosing what to write, and the command's own behaviour."""

import json
import os
import pty
import shutil
import stat
import subprocess
import sys

import pytest

from broker.cli import saved_tokens
from broker.errors import InvalidRequest
from tests.clients.machine import FILES, TOKEN, URL
from tests.clients.reading import entry_of, settings_in
from tests.support.brokers import COMMAND

GIT = shutil.which("git")
STORAGE = "home/.config/Code/User/globalStorage"
SIGNS = {
    "claude": "home/.claude",
    "codex": "home/.codex",
    "vscode": "home/.config/Code/User",
    "copilot": "home/.copilot",
    "gemini": "home/.gemini",
    "cursor": "home/.cursor",
    "cline": "home/.cline",
    "roo": "home/.config/VSCodium/User/globalStorage/rooveterinaryinc.roo-cline",
    "windsurf": "home/.codeium/windsurf",
    "antigravity": "home/.gemini/config",
}


def registered(machine):
    return [
        name for name in FILES if machine.file(name).exists() and "connect" in machine.file(name).read_text()
    ]


@pytest.mark.parametrize("client", FILES)
def test_only_the_client_that_is_there_is_found_on_every_run(machine, client):
    (machine.root / SIGNS[client]).mkdir(parents=True)
    machine.setup()
    assert registered(machine) == [client]
    assert "Nothing was changed" in machine.setup()


def test_a_client_that_has_never_run_is_found_on_the_path(machine):
    machine.write("bin/codex", "#!/bin/sh\n").chmod(0o755)
    machine.setup()
    assert registered(machine) == ["codex"]


def test_with_no_client_it_says_what_to_do(machine):
    assert "setup --print" in machine.fails()
    assert "Did you mean cursor?" in machine.fails("gemini", "curser")
    assert "--dry-run" in machine.fails("--remove", "--print")
    assert registered(machine) == []


def test_clients_answer_to_their_longer_names(machine):
    machine.setup("Claude-Code", "claude", "gemini-cli")
    assert registered(machine) == ["claude", "gemini"]


@pytest.mark.parametrize(
    ("client", "variables", "platform", "expected"),
    [
        ("claude", {}, "linux", "home/.claude.json"),
        ("claude", {"CLAUDE_CONFIG_DIR": "moved"}, "linux", "moved/.claude.json"),
        ("codex", {"CODEX_HOME": "moved"}, "linux", "moved/config.toml"),
        ("copilot", {"COPILOT_HOME": "moved"}, "linux", "moved/mcp-config.json"),
        ("gemini", {"GEMINI_CLI_HOME": "moved"}, "linux", "moved/.gemini/settings.json"),
        ("cline", {"CLINE_DIR": "moved"}, "linux", "moved/data/settings/cline_mcp_settings.json"),
        ("cursor", {}, "linux", "home/.cursor/mcp.json"),
        ("roo", {}, "linux", f"{STORAGE}/rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
        ("vscode", {"XDG_CONFIG_HOME": "moved"}, "linux", "moved/Code/User/mcp.json"),
        ("vscode", {}, "darwin", "home/Library/Application Support/Code/User/mcp.json"),
    ],
)
def test_the_users_own_file(machine, monkeypatch, client, variables, platform, expected):
    machine.export(
        BROKER_TOKEN=TOKEN, **{name: machine.root / variable for name, variable in variables.items()}
    )
    monkeypatch.setattr(sys, "platform", platform)
    machine.setup(client, "--user")
    assert list(settings_in(machine.root / expected)[FILES[client][1]]) == ["debug-broker"]
    assert os.listdir(machine.project) == [".git"]


def test_the_home_folder_is_not_taken_for_a_project(machine, monkeypatch):
    monkeypatch.chdir(machine.home)
    machine.setup("claude")
    assert (machine.home / ".claude.json").exists()
    assert not (machine.home / ".mcp.json").exists()


@pytest.mark.parametrize(
    ("client", "other"),
    [
        ("cline", f"{STORAGE}/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
        ("windsurf", "home/.config/devin/mcp_config.json"),
        ("antigravity", "home/.gemini/antigravity/mcp_config.json"),
    ],
)
def test_each_installation_of_a_client_is_registered(machine, client, other):
    files = [machine.write(path, "") for path in (machine.file(client), other)]
    machine.setup(client)
    assert [list(settings_in(file)["mcpServers"]) for file in files] == [["debug-broker"]] * 2
    machine.setup(client, "--remove")
    assert [settings_in(file) for file in files] == [{"mcpServers": {}}] * 2


def test_a_shared_file_names_the_command_and_a_private_one_its_path(machine):
    machine.export(BROKER_DATA_DIR=machine.root / "data", XDG_CONFIG_HOME=machine.home / ".config")
    said = machine.setup("cursor", "windsurf")
    assert entry_of(machine, "cursor") == {"type": "stdio", "command": "debug-broker", "args": ["connect"]}
    assert "Put debug-broker on each client's PATH" in said
    assert "Give each client BROKER_DATA_DIR" in said
    private = entry_of(machine, "windsurf")
    assert private["env"] == {"BROKER_DATA_DIR": str(machine.root / "data")}
    helped = subprocess.run([private["command"], "--help"], env={}, capture_output=True, text=True)
    assert "setup" in helped.stdout


def test_connect_is_given_the_configured_broker_and_its_token_is_saved(machine):
    config = machine.write("broker.toml", f'url = "https://broker.example/mcp/"\ntoken = "{TOKEN}"')
    machine.export(BROKER_CONFIG=config, BROKER_BACKEND="process")
    machine.setup("claude", "--dialect", "dotnet")
    assert " ".join(entry_of(machine, "claude")["args"]) == (
        "connect --dialect dotnet --url https://broker.example --backend process"
    )
    assert saved_tokens.find("https://broker.example") == TOKEN
    assert stat.S_IMODE(saved_tokens.location().stat().st_mode) == 0o600


def test_it_says_what_is_still_missing(machine):
    machine.export(BROKER_URL="https://broker.example")
    assert "No token is saved for https://broker.example" in machine.setup("gemini")
    saved_tokens.save("https://broker.example", TOKEN)
    assert "No token" not in machine.setup("gemini")
    said = machine.setup("gemini", "cline", "--via", "http")
    assert "Export BROKER_TOKEN" in said and "When Gemini CLI asks, trust" in said
    assert "This uses connect" not in said.partition("Cline")[0] and "This uses connect" in said
    assert "Restart Gemini CLI, Cline." in said


@pytest.mark.parametrize(
    "url", ["https://me:hunter2@h.example", "https://h.example?key=hunter2", "http://h:x"]
)
def test_an_address_that_may_hold_a_secret_is_not_written(machine, url):
    machine.export(BROKER_URL=url)
    complaint = machine.fails("claude")
    assert "plain address" in complaint and "hunter2" not in complaint
    assert registered(machine) == []


def test_an_entry_keeps_its_dialect_and_a_change_of_broker_is_pointed_out(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    old = {"url": "https://me:hunter2@old.example/mcp/intellij/sse?key=hunter2"}
    machine.write(machine.file("cursor"), json.dumps({"mcpServers": {"debug-broker": old}}))
    said = machine.setup("cursor")
    assert "It pointed at https://old.example. " in said and "hunter2" not in said
    assert entry_of(machine, "cursor")["url"] == f"{URL}/mcp/intellij"
    machine.setup("cursor", "--via", "connect")
    assert entry_of(machine, "cursor")["args"][:3] == ["connect", "--dialect", "intellij"]
    machine.setup("cursor", "--dialect", "native")
    assert entry_of(machine, "cursor")["url"] == f"{URL}/mcp"


def test_print_alone_gives_any_client_an_entry_with_its_token(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    server = {"type": "http", "url": f"{URL}/mcp", "headers": {"Authorization": f"Bearer {TOKEN}"}}
    assert machine.setup("--print") == json.dumps({"mcpServers": {"debug-broker": server}}, indent=2) + "\n"
    assert f'"{URL}/mcp/debugmcp"' in machine.setup("--print", "--dialect", "debugmcp")
    (entry,) = json.loads(machine.setup("--print", "--via", "connect"))["mcpServers"].values()
    assert entry["args"] == ["connect", "--url", URL]


def test_a_dry_run_shows_the_same_plan_and_writes_nothing(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    for arguments in (list(FILES), ["--remove"]):
        before = machine.snapshot()
        plan, _, ending = machine.setup(*arguments, "--dry-run").partition("\n\n")
        assert "dry run" in ending and "tokens.json" in plan
        assert machine.snapshot() == before
        assert machine.setup(*arguments).partition("\n\n")[0] == plan


def test_one_clients_failure_stops_no_other(machine):
    machine.write(machine.file("claude"), "{oops")
    machine.file("vscode").mkdir(parents=True)
    machine.write("home/.codex", "a file, where its folder should be")
    complaint = machine.fails("claude", "vscode", "codex", "gemini")
    assert all(name in complaint for name in ("Claude Code", "VS Code", "Codex"))
    assert entry_of(machine, "gemini")["args"] == ["connect"]


def test_no_backup_shows_in_a_repository_even_if_home_is_one(machine):
    (machine.project / ".git").rmdir()
    machine.write(machine.file("claude"), '{"key": "their-secret"}')
    subprocess.run([GIT, "init", "-q", machine.root], check=True)
    machine.setup("claude")
    (backup,) = machine.backups()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    untracked = subprocess.check_output(
        [GIT, "-C", machine.root, "ls-files", "-o", "--exclude-standard"], text=True
    )
    assert [name for name in untracked.split() if "their-secret" in (machine.root / name).read_text()] == [
        "project/.mcp.json"
    ]


def test_a_token_is_forgotten_only_when_everything_is_removed(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    saved_tokens.save("https://other.example", "another")
    machine.setup("cline", "windsurf")
    machine.setup("cline", "--remove")
    assert saved_tokens.find(URL) == TOKEN
    machine.setup("--remove")
    assert (saved_tokens.find(URL), saved_tokens.find("https://other.example/mcp/")) == (None, "another")
    assert "Nothing was changed" in machine.setup("--remove")


def test_a_token_is_never_saved_inside_a_repository(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    (machine.project / "dotfiles").mkdir()
    (machine.home / ".config").symlink_to(machine.project / "dotfiles")
    assert "inside the repository" in machine.fails("cline")
    with pytest.raises(InvalidRequest, match="inside the repository"):
        saved_tokens.save(URL, TOKEN)
    assert not any(content and TOKEN.encode() in content for content in machine.snapshot().values())


def test_damaged_saved_tokens_are_not_overwritten(machine):
    machine.export(BROKER_TOKEN=TOKEN)
    file = machine.write(saved_tokens.location(), '{"https://other.example": "cut sh')
    assert "is damaged" in machine.fails("cline")
    assert file.read_text().endswith("cut sh")


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"n\n", 1)])
def test_on_a_terminal_it_asks_and_keeps_what_was_written_meanwhile(machine, answer, code):
    file = machine.write(machine.file("gemini"), "{}")
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "setup", "gemini"], stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        seen = b""
        while b"Make these changes?" not in seen:
            seen += os.read(ours, 4096)
        assert file.read_text() == "{}"
        file.write_text('{"meanwhile": 1}')
        os.write(ours, answer)
        assert process.wait(60) == code
    os.close(ours)
    assert list(settings_in(file)) == (["meanwhile"] if code else ["meanwhile", "mcpServers"])


def test_without_a_terminal_it_does_not_wait_for_an_answer(machine):
    with subprocess.Popen([*COMMAND, "setup", "gemini"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0
    assert registered(machine) == ["gemini"]

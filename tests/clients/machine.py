"""Somebody's machine: an empty home, a repository to stand in, and no client on the PATH."""

import os
import sys
from dataclasses import dataclass

from broker.cli.entry import main

TOKEN = "dbt_never-in-a-clients-file"
URL = "http://127.0.0.1:7437"
# Where each client's entry goes, and under which key.
FILES = {
    "claude": ("project/.mcp.json", "mcpServers"),
    "codex": ("home/.codex/config.toml", "mcp_servers"),
    "vscode": ("project/.vscode/mcp.json", "servers"),
    "copilot": ("home/.copilot/mcp-config.json", "mcpServers"),
    "gemini": ("home/.gemini/settings.json", "mcpServers"),
    "cursor": ("project/.cursor/mcp.json", "mcpServers"),
    "cline": ("home/.cline/data/settings/cline_mcp_settings.json", "mcpServers"),
    "roo": ("project/.roo/mcp.json", "mcpServers"),
    "windsurf": ("home/.codeium/windsurf/mcp_config.json", "mcpServers"),
    "antigravity": ("home/.gemini/config/mcp_config.json", "mcpServers"),
}


@dataclass(frozen=True)
class Outcome:
    code: int
    out: str
    err: str


class Machine:
    def __init__(self, root, monkeypatch, capsys):
        self.root, self.home, self.project = root, root / "home", root / "project"
        self._monkeypatch, self._capsys = monkeypatch, capsys
        self.home.mkdir()
        (self.project / ".git").mkdir(parents=True)
        for name in list(os.environ):
            ours = ("BROKER_", "DOCKER_", "XDG_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "CLINE_")
            if name.startswith(ours) or name.upper().endswith("_PROXY"):
                monkeypatch.delenv(name)
        self.export(HOME=self.home, PATH=root / "bin")
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.chdir(self.project)

    def export(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def attempt(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["debug-broker", "setup", *arguments])
        code = 0
        try:
            main()
        except SystemExit as leaving:
            code = leaving.code
        return Outcome(code, *self._capsys.readouterr())

    def setup(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.code == 0, outcome
        return outcome.out

    def fails(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.code == 1, outcome
        return outcome.err

    def file(self, client):
        return self.root / FILES[client][0]

    def write(self, path, content):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.root.rglob("*")}

    def backups(self):
        folder = self.home / ".local/state/debug-broker/backups"
        return [path for path in folder.glob("*/**/*") if path.is_file()]

import io

import pytest

from broker.errors import InvalidRequest
from broker.languages.base import EntryPoint
from broker.languages.detection import detect, nearest_project
from broker.workspaces.manifest import Entry
from broker.workspaces.snapshot import Snapshot

MONOREPO = {
    "Makefile": "",
    "pyproject.toml": "",
    "tests/test_api.py": "",
    "api/app.py": "",
    "web/package.json": "{}",
    "web/src/app.ts": "",
    "web/src/page.ts": "",
    "web/eslint.config.js": "",
    "worker/go.mod": "",
    "worker/cmd/serve/main.go": "",
    "billing/Billing.csproj": "",
    "billing/Api/Program.cs": "",
    "bin/deploy": "#!/usr/bin/env ruby\n",
    "bin/manage": "import sys\n",
    "notes.txt": "",
}


def snapshot_of(files):
    entries = {path: Entry(len(text), "1") for path, text in files.items()}
    return Snapshot("project", entries, lambda path: io.BytesIO(files[path].encode()), None)


@pytest.mark.parametrize(
    ("entry", "cwd", "language", "folder"),
    [
        (EntryPoint("program", "web/src/app.ts"), ".", "typescript", "web"),
        (EntryPoint("program", "worker/cmd/serve"), ".", "go", "worker"),
        (EntryPoint("program", "billing/Api/Program.cs"), ".", "csharp", "billing"),
        (EntryPoint("program", "billing/Billing.csproj"), ".", "csharp", "billing"),
        (EntryPoint("program", "bin/deploy"), ".", "ruby", "."),
        (EntryPoint("program", "bin/manage"), ".", "python", "."),
        (EntryPoint("test", "tests"), ".", "python", "."),
        (EntryPoint("test", "web/src"), ".", "typescript", "web"),
        (EntryPoint("module", None, "api.app"), ".", "python", "."),
        (EntryPoint("command", None, command=("npm", "test")), "web", "typescript", "web"),
        (EntryPoint("command", None, command=("go", "test", "./...")), "worker", "go", "worker"),
        (EntryPoint("command", None, command=("alembic", "upgrade")), ".", "python", "."),
    ],
)
def test_an_entry_point_finds_its_language_and_project(entry, cwd, language, folder):
    found = detect(entry, snapshot_of(MONOREPO), cwd)
    assert (found.name, nearest_project(MONOREPO, found, entry.path or cwd)) == (language, folder)


@pytest.mark.parametrize(
    "entry", [EntryPoint("module", None, "app"), EntryPoint("command", None, command=("rq",))]
)
def test_a_python_project_with_no_manifest_is_not_taken_for_its_scripts_language(entry):
    files = dict.fromkeys(
        ["app.py", "jobs.py", "package.json", "static/site.js", "Makefile", "speedups.c"], ""
    )
    assert detect(entry, snapshot_of(files), ".").name == "python"


def test_a_python_project_with_many_scripts_is_still_python():
    files = dict.fromkeys(["pyproject.toml", "app.py", "package.json", "static/a.js", "static/b.js"], "")
    assert detect(EntryPoint("module", None, "app"), snapshot_of(files), ".").name == "python"


def test_an_unknown_kind_of_file_is_refused():
    with pytest.raises(InvalidRequest, match="pass `language`"):
        detect(EntryPoint("program", "notes.txt"), snapshot_of(MONOREPO), ".")

"""The sandbox holds the user's project and nothing else, by every route and after every restart."""

import json
import os
import random
import shutil
import subprocess

import pytest

from broker.cli.client import Client
from broker.cli.sync import sync
from tests.support.agent import connect, headline, on_stdio
from tests.support.repositories import git, repository, write
from tests.support.servers import git_host, web_server

SEEDS = range(int(os.environ.get("EXAMPLES", 200)) // 100)
CONFIG = ".debug-broker.toml"

# It says how its folder differs from what it is told to expect, and then spoils it.
CHECKER = """
import json, os, random, shutil, sys
found = {}
for folder, folders, names in os.walk("."):
    for path in (os.path.normpath(f"{folder}/{each}") for each in folders + names):
        if os.path.islink(path):
            found[path] = "->" + os.readlink(path)
        elif os.path.isdir(path):
            found[path + "/"] = ""
        elif path != "main.py":
            found[path] = open(path).read() + "*" * os.access(path, os.X_OK)
expected = json.loads(sys.argv[1])
print("differences:", sorted(set(found.items()) ^ set(expected.items())))
chance = random.Random(sys.argv[1])
for path in chance.sample(sorted(found), min(len(found), 4)):
    if path.endswith("/"):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.isfile(path) and not os.path.islink(path):
        spoil = [os.remove, lambda _: os.chmod(path, 0o700), lambda _: open(path, "r+").write("!")]
        chance.choice(spoil)(path)
os.makedirs("made/deep", exist_ok=True)
open(chance.choice(["made/deep/x", "x.txt", "y.log"]), "w").close()
"""
FOLDERS = ["a", "b", "build", "é s"]
NAMES = ["x.txt", "y.log", "keep.log", "z.tmp", "#n", ".env", "id.key"]
RULES = ["*.log", "!keep.log", "build/", "!build/", "/a", "b/*", "!b/a/", "**/b/*.txt", "*.tmp", "!*.tmp"]
RULES += ["\\#n", "é s/", ".env", "a/**", "!*/", "[xy].*", "x.txt  "]


class RandomRepository:
    def __init__(self, root, seed):
        self.root, self.chance = repository(root, {"main.py": CHECKER}), random.Random(seed)
        (root / ".git/info/exclude").write_text(self._rules())
        for _ in range(30):
            self.change()

    def change(self):
        chance = self.chance
        folder = self.root.joinpath(*chance.choices(FOLDERS, k=chance.randrange(3)))
        path = folder / chance.choice(NAMES)
        action = chance.choice(
            ["write"] * 6 + ["rules", "rules", "add", "add", "folder", "link", "mode", "remove", "swap"]
        )
        if folder.resolve() != folder or any(parent.is_file() for parent in (folder, *folder.parents)):
            return
        folder.mkdir(parents=True, exist_ok=True)
        if action == "rules":
            (folder / ".gitignore").write_text(self._rules())
        elif action == "add":
            git(self.root, "add", *chance.choice([["--force"], []]), folder, check=False)
        elif action in ("remove", "swap") and folder != self.root:
            shutil.rmtree(folder)
            if action == "swap":
                folder.write_text("was a folder")
        elif action != "folder":
            path.unlink(missing_ok=True)
            if action == "link":
                path.symlink_to(chance.choice([*NAMES, *FOLDERS]))
            elif action != "remove":
                path.write_text(str(chance.randrange(1000, 9999)))
                path.chmod(0o755 if action == "mode" else 0o644)

    def expected(self):
        """`git ls-files`, less untracked secrets; and each folder that is not ignored, or is empty."""
        tracked = git(self.root, "ls-files", "-z").split("\0")
        others = git(self.root, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
        found, entered = {}, [self.root]
        for name in {*tracked, *(other for other in others if not other.endswith((".env", ".key")))} - {
            "main.py"
        }:
            path = self.root / name
            if path.is_symlink():
                found[name] = f"->{os.readlink(path)}"
            elif path.is_file():
                found[name] = path.read_text() + "*" * os.access(path, os.X_OK)
        holders = {parent for name in tracked for parent in (self.root / name, *(self.root / name).parents)}
        for above in entered:
            for path in (path for path in above.iterdir() if path.is_dir() and not path.is_symlink()):
                name = str(path.relative_to(self.root))
                if name == ".git":
                    continue
                is_ignored = git(self.root, "check-ignore", "--no-index", name, check=False)
                if path in holders or not is_ignored:
                    entered.append(path)
                if path in entered or not any(path.iterdir()):
                    found[f"{name}/"] = ""
        return json.dumps(found, sort_keys=True)

    def _rules(self):
        return "\n".join(self.chance.sample(RULES, self.chance.randrange(1, 5)))


def upload_tar(broker, root, name):
    url = f"{broker.url}/api/v1/workspaces/{name}"
    command = f"tar cz . | curl -sSf -T - -H 'Authorization: Bearer {broker.token}' {url}"
    return json.loads(subprocess.check_output(command, shell=True, cwd=root))


@pytest.fixture
def send(route, broker, project, tmp_path, monkeypatch):
    """Gives the broker the project as it is now. An upload hides the folder of the same name."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return {
        "folder": lambda: None,
        "sync": lambda: sync(Client(broker.url, broker.token), project.root),
        "tar": lambda: upload_tar(broker, project.root, project.name),
    }[route]


every_route = pytest.mark.parametrize("route", ["folder", "sync", "tar"])
on_one_backend = pytest.mark.parametrize("broker", ["process"], indirect=True)


@every_route
@pytest.mark.parametrize("seed", SEEDS)
def test_the_sandbox_matches_git_through_random_changes(agent, project, route, send, seed, request):
    made = RandomRepository(project.root, request.node.name)
    send()
    reply = agent.start(args=[made.expected()])
    for _ in range(4):
        assert headline(reply) == "exited with code 0" and "differences: []" in reply, reply
        for _ in range(made.chance.randrange(8)):
            made.change()
        send()
        reply = agent.call("restart_debugging", args=[made.expected()], wait_seconds=50)
    assert "differences: []" in reply


@every_route
@on_one_backend
def test_what_is_not_copied_is_named_and_never_stored(agent, broker, project, tmp_path, send):
    source = "import os\nopen('out/r.txt', 'w')\nprint(sorted(os.listdir()))"
    marks = {name: f"made-up-{name}-{project.name}" for name in (".env", "mine.cfg")}
    others = marks | {"out/": "", ".git/info/exclude": "mine.cfg", "shared": f"->{tmp_path}"}
    repository(project.root, {"main.py": source, CONFIG: 'include = ["tpyo"]'}, others)
    answer, reply = send(), agent.start()
    assert reply.endswith(f"['{CONFIG}', 'main.py', 'out', 'shared']")
    for said in ("does not track it: .env.", "nothing that can be copied: tpyo.", "was not copied: shared."):
        assert said in reply and said in str(answer or reply)
    stored = b"".join(path.read_bytes() for path in broker.data.glob("blobs/uploads/*/*"))
    assert not [mark for mark in marks.values() if mark.encode() in stored]
    project.write('include = [".env"]', CONFIG)
    send()
    assert "'.env'" in agent.call("restart_debugging")


@on_one_backend
def test_connect_sends_what_git_lists(broker, tmp_path):
    files = {
        ".gitignore": "*.json\nteam.cfg",
        "app/a.json": "",
        "app/main.py": "import os\nprint(sorted(os.listdir()))",
    }
    root = repository(tmp_path / "mono", files, dict.fromkeys(["app/team.cfg", "app/.env", "app/out/"], ""))
    env = {"BROKER_URL": broker.url, "BROKER_TOKEN": broker.token, "XDG_CACHE_HOME": str(tmp_path)}
    with on_stdio(root / "app", env) as agent:
        reply = agent.call("start_debugging", program="main.py", wait_seconds=50)
        agent.call("stop_debugging")
    assert "does not track it: .env." in reply and reply.endswith("['a.json', 'main.py', 'out']")


def test_a_clone_has_all_that_was_committed_and_names_a_submodule_that_it_lacks(own_broker, tmp_path):
    source = "import glob\nprint(sorted(glob.glob('**', recursive=True, include_hidden=True)))"
    root = repository(
        tmp_path / "app", {"main.py": source, "node_modules/x.js": "", ".env": "", ".gitignore": "*"}
    )
    git(root, "submodule", "add", "--force", repository(tmp_path / "library", {"a.py": ""}), "lib")
    git(root, "commit", "-m", "Add")
    with (
        web_server(git_host(tmp_path, "")) as host,
        connect(own_broker(outbound_private=host.address)) as agent,
    ):
        reply = agent.call("start_debugging", workspace=f"{host.url}/app", program="main.py", wait_seconds=50)
    assert "a submodule could not be fetched, and is empty: lib." in reply
    assert reply.endswith(
        "['.env', '.gitignore', '.gitmodules', 'lib', 'main.py', 'node_modules', 'node_modules/x.js']"
    )


@pytest.mark.parametrize("leaves_bytecode", [False, True])
def test_a_deleted_package_no_longer_imports(agent, project, leaves_bytecode):
    write(project.root, {"shop/__init__.py": "", "shop/cart.py": ""})
    assert headline(agent.start("import shop.cart")) == "exited with code 0"
    shutil.rmtree(project.root / "shop")
    write(project.root, {"shop/__pycache__/cart.pyc": ""} if leaves_bytecode else {})
    assert "No module named 'shop'" in agent.call("restart_debugging")


def test_what_was_built_from_a_deleted_file_or_by_a_dropped_command_goes(agent, project):
    project.write('build = "mkdir -p gen && cp *.txt gen"', CONFIG)
    write(project.root, {"a.txt": "", "b.txt": ""})
    assert agent.start("import glob\nprint(sorted(glob.glob('gen/*')))").endswith(
        "['gen/a.txt', 'gen/b.txt']"
    )
    (project.root / "a.txt").unlink()
    assert agent.call("restart_debugging").endswith("['gen/b.txt']")
    project.write("", CONFIG)
    assert agent.call("restart_debugging").endswith("[]")


def test_a_program_that_spoils_what_was_installed_or_built_gets_them_back(agent, project):
    project.write('install = "echo one > installed"\nbuild = "[ -e built ] || echo two > built"', CONFIG)
    source = """
        import sys
        print(open("installed").read().split(), open("built").read().split())
        open(sys.argv[1], "a").write("x")
    """
    replies = [agent.start(source, args=["installed"])]
    replies += [agent.call("restart_debugging", args=[name], wait_seconds=50) for name in ("built", "other")]
    assert [reply.endswith("['one'] ['two']") for reply in replies] == [True] * 3

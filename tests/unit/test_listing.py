"""What of a project is copied: from its folder, and from a tar file of it."""

import io
import itertools
import shutil
import subprocess
import tarfile

import pytest

from broker.errors import LimitExceeded
from broker.workspaces.archives import unpack
from broker.workspaces.listing import scan
from broker.workspaces.manifest import Limits
from tests.support.repositories import git, repository, write

ROOMY = Limits(1000, 1 << 30)
CONFIG = ".debug-broker.toml"
_numbers = itertools.count()


@pytest.fixture
def root(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def from_tar(tmp_path):
    def listed(root, limits=ROOMY, command="tar cz ."):
        (scratch := tmp_path / f"scratch{next(_numbers)}").mkdir()
        (scratch / "body").write_bytes(subprocess.check_output(command, shell=True, cwd=root))
        unpacked, listing = unpack(scratch / "body", limits, 1 << 30)
        for path, entry in listing.files.items():
            assert entry.link or (unpacked / path).read_bytes() == (root / path).read_bytes()
        return listing

    return listed


@pytest.fixture(params=["folder", "tar"])
def listed(request, from_tar):
    return from_tar if request.param == "tar" else lambda root, limits=ROOMY: scan(root, limits)


def test_git_decides(root, listed):
    tracked = {".gitignore": "package.json\n*.log\nbuild/\n", "package.json": "{}", "build/kept.txt": "k"}
    tracked |= {
        "tests/node_modules/x/i.js": "i",
        "tests/env/pyvenv.cfg": "",
        "keys/test.pem": "p",
        "._x": "x",
    }
    others = dict.fromkeys(["a.log", "build/o.txt", "local.cfg", "node_modules/y/i.js", "tests/env/x.py"], "")
    repository(root, tracked, others | {"new.py": "n", ".git/info/exclude": "local.cfg"})
    listing = listed(root)
    assert (set(listing.files), listing.left_out) == ({*tracked, "new.py"}, {})


def test_a_parents_ignore_file_and_the_global_one_count(root, tmp_path, monkeypatch):
    write(tmp_path, {"home/git/ignore": "mine.cfg"})
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    others = dict.fromkeys(["app/.env", "app/team.cfg", "app/mine.cfg", "app/new.py"], "")
    repository(root, {".gitignore": ".env\nteam.cfg", "app/main.py": ""}, others)
    listing = scan(root / "app", ROOMY)
    assert (set(listing.files), listing.left_out) == ({"main.py", "new.py"}, {})


def test_a_folder_that_its_repository_ignores_is_a_plain_one(root):
    repository(root, {".gitignore": "*"}, {"app/main.py": "", "app/.gitignore": "*.log", "app/a.log": ""})
    assert set(scan(root / "app", ROOMY).files) == {"main.py", ".gitignore"}


def test_submodules_and_nested_repositories_follow_their_own_rules(root, tmp_path, listed):
    library = repository(tmp_path / "library", {".gitignore": "*.txt", "forced.txt": "f", "a.log": "a"})
    repository(root, {".gitignore": "*.log"})
    git(root, "submodule", "add", library, "lib")
    write(root, {"lib/ignored.txt": "", "lib/own.cfg": "", ".git/modules/lib/info/exclude": "own.cfg"})
    repository(root / "nested", {".gitignore": "*.tmp", "kept.tmp": "k"}, {"other.tmp": ""})
    assert set(listed(root).files) == {
        *(".gitignore", ".gitmodules", "lib/.gitignore", "lib/forced.txt", "lib/a.log"),
        *("nested/.gitignore", "nested/kept.tmp"),
    }


def test_a_worktree_is_read_even_where_the_projects_are_mounted_elsewhere(tmp_path, from_tar):
    main = repository(tmp_path / "code/main", {".gitignore": "*.txt", "forced.txt": "f"})
    git(main, "worktree", "add", tmp_path / "code/branch")
    write(tmp_path / "code", {"main/.git/info/exclude": "own.cfg", "branch/own.cfg": "", "branch/a.txt": ""})
    assert set(scan(tmp_path / "code/branch", ROOMY).files) == {".gitignore", "forced.txt"}
    mounted = (tmp_path / "code").rename(tmp_path / "projects") / "branch"
    assert set(scan(mounted, ROOMY).files) == {".gitignore", "forced.txt"}
    assert from_tar(mounted).left_out == {".": "git"}
    shutil.rmtree(tmp_path / "projects/main")
    assert scan(mounted, ROOMY).left_out == {".": "git"}


def test_asking_runs_nothing_that_the_repository_names(root, tmp_path, listed):
    trap = write(tmp_path, {"trap": f"#!/bin/sh\ntouch {tmp_path}/ran\nexit 1"}) / "trap"
    trap.chmod(0o755)
    repository(root, {"a.py": "a", ".gitattributes": "* filter=x"}, {"b.py": "b", "out/": ""})
    for key in ("core.fsmonitor", "core.pager", "pager.ls-files", "filter.x.clean", "core.sshCommand"):
        git(root, "config", key, trap)
    shutil.copy(trap, root / ".git/hooks/post-index-change")
    git(root, "ls-files", "--others")
    (tmp_path / "ran").unlink()  # so plain git does run it
    git(root, "config", "core.worktree", write(tmp_path / "elsewhere", {"private": ""}))
    assert set(listed(root).files) == {"a.py", "b.py", ".gitattributes"}
    assert not (tmp_path / "ran").exists()


def test_a_partial_clone_fetches_nothing_to_answer(root, tmp_path):
    origin = repository(tmp_path / "origin", {"a.py": "", "far/.gitignore": "*.log"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", "--sparse", f"file://{origin}", root)
    git(write(root, {"far/b.py": ""}), "config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; false")
    git(root, "config", "protocol.file.allow", "always")
    assert "a.py" in scan(root, ROOMY).files
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("make", [repository, lambda root, *files: write(root, files[0] | files[1])])
def test_an_untracked_secret_is_named_and_include_brings_it(root, listed, make):
    secrets = [".env", ".env.local", "api/prod.env", "deploy/id_ed25519", "tls.key", "cert.PEM"]
    make(root, {"main.py": ""}, dict.fromkeys([*secrets, ".env.example", "environment.py"], "x"))
    listing = listed(root)
    assert set(listing.files) == {"main.py", ".env.example", "environment.py"}
    assert listing.left_out == dict.fromkeys(secrets, "secret")
    assert {".env", "tls.key"} < set(listed(write(root, {CONFIG: 'include = [".env", "*.key"]'})).files)


def test_naming_a_folder_to_run_brings_nothing_that_is_ignored_in_it(root):
    others = dict.fromkeys(["a.log", "cmd/b.log", "bin/app.dll", "bin/app.log", "bin/.env"], "")
    repository(root, {".gitignore": "*.log\nbin/", "cmd/main.go": ""}, others)
    listing = scan(root, ROOMY, [".", "cmd", "bin"])
    assert set(listing.files) == {".gitignore", "cmd/main.go", "bin/app.dll", "bin/app.log"}
    assert listing.left_out == {"bin/.env": "secret"}


@pytest.mark.parametrize(
    ("pattern", "brought"),
    [
        ("gen/*.py", ["gen/a.py"]),
        ("gen\\deep", ["gen/deep/b.py", "gen/deep/[id].txt"]),
        ("**/*.py", ["gen/a.py", "gen/deep/b.py"]),
        ("./gen/deep/[id].txt", ["gen/deep/[id].txt"]),
        ("/gen/?.py", ["gen/a.py"]),
        ("gen/**", ["gen/a.py", "gen/deep/b.py", "gen/deep/[id].txt"]),
        ("gne/a.py", []),
        ("../outside", []),
        ("node_modules", []),
    ],
)
def test_include(root, listed, pattern, brought):
    others = dict.fromkeys(["gen/a.py", "gen/deep/b.py", "gen/deep/[id].txt", "node_modules/c.py"], "x")
    repository(root, {".gitignore": "gen/", CONFIG: f"include = ['{pattern}']"}, others)
    listing = listed(root)
    assert set(listing.files) == {".gitignore", CONFIG, *brought}
    assert listing.left_out == ({} if brought else {pattern: "include"})


def test_our_own_ignore_file_has_the_last_word(root, listed):
    rules = {".gitignore": "*.cfg\ngen/", ".debug-brokerignore": "big/\n!local.cfg\n!gen/"}
    repository(root, rules | {"big/data": "x"}, {"local.cfg": "", "other.cfg": "", "gen/a.py": ""})
    assert set(listed(root).files) == {*rules, "local.cfg", "gen/a.py"}


def test_empty_folders(root, listed):
    others = ["out/", "a/b/", "logs/old.log", "tmp/", "dist/app.js", "gone/__pycache__/x.pyc", ":odd/"]
    repository(root, {".gitignore": "*.log\ntmp/\ndist/"}, dict.fromkeys(others, ""))
    assert listed(root).empty_folders == (":odd", "a/b", "logs", "out", "tmp")


def test_a_link_whose_target_is_not_copied_is_named(root, tmp_path):
    write(tmp_path, {"common/x.py": ""})
    links = {"out": "->../common", "far": "->/etc/hostname", "hidden": "->a.log", "broken": "->nothing"}
    links |= {"back": "->../project/src/a.py", "near": "->src", "loop": "->loop"}
    repository(root, {".gitignore": "*.log", "src/a.py": ""} | links, {"a.log": ""})
    listing = scan(root, ROOMY)
    assert listing.left_out == dict.fromkeys(["out", "far", "hidden"], "link")
    assert listing.files["back"].link == "src/a.py"


def test_a_tracked_folder_that_became_a_link_is_not_followed(root, tmp_path, listed):
    repository(root, {"data/private.txt": ""})
    (root / "data").rename(tmp_path / "outside")
    assert set(listed(write(root, {"data": f"->{tmp_path}/outside"})).files) == {"data"}
    assert listed(write(root, {".git/info/exclude": "data"})).files == {}


def test_ignored_files_do_not_count_against_the_limits(root, listed):
    others = {f"target/{number}.o": "x" * 1000 for number in range(50)}
    repository(root, {".gitignore": "target/", "main.rs": "fn main() {}"}, others)
    assert set(listed(root, Limits(2, 100)).files) == {".gitignore", "main.rs"}
    with pytest.raises(LimitExceeded, match="BROKER_MAX_WORKSPACE_BYTES"):
        listed(write(root, {"data": "x" * 100}), Limits(3, 100))


def test_all_that_git_archive_packs_is_tracked(root, from_tar):
    files = {".gitignore": "*.json", "package.json": "{}", "tests/server.key": "k"}
    assert set(from_tar(repository(root, files), command="git archive --prefix=app/ HEAD").files) == set(
        files
    )


def test_a_hard_link_to_an_ignored_file_has_its_content(root, from_tar):
    write(root, {".gitignore": "*.log", "a.log": "shared"})
    (root / "b.txt").hardlink_to(root / "a.log")
    assert set(from_tar(root, command="tar c ./.gitignore ./a.log ./b.txt").files) == {".gitignore", "b.txt"}


@pytest.mark.parametrize("index", [b"", b"DIRC\0\0\0\2\xff\xff\xff\xff" + b"x" * 99])
def test_a_damaged_index_is_named(root, listed, index):
    (repository(root, {"main.py": ""}) / ".git/index").write_bytes(index)
    listing = listed(root)
    assert (set(listing.files), listing.left_out) == ({"main.py"}, {".": "git"})


def test_a_tar_that_unpacks_to_too_much_is_refused_with_advice_that_helps(tmp_path):
    with tarfile.open(tmp_path / "body", "w:gz") as tar:
        (member := tarfile.TarInfo("target/big")).size = 5000
        tar.addfile(member, io.BytesIO(bytes(5000)))
    with pytest.raises(LimitExceeded, match=r"With its ignored files.*--exclude"):
        unpack(tmp_path / "body", ROOMY, 4000)


def test_a_folder_that_is_only_named_git_does_not_lift_the_rules_above_it(root, listed):
    repository(
        root, {".gitignore": "*.cfg", "fixture/a.py": ""}, {"fixture/.git/": "", "fixture/own.cfg": ""}
    )
    listing = listed(root)
    assert (set(listing.files), listing.left_out) == ({".gitignore", "fixture/a.py"}, {})

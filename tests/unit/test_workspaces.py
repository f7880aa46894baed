import os

import pytest

from broker.errors import LimitExceeded
from broker.settings import Settings
from broker.workspaces.folders import Folders
from broker.workspaces.listing import scan
from broker.workspaces.manifest import Limits
from broker.workspaces.paths import to_posix

ROOMY = Limits(1000, 1 << 30)


def make(root, *paths, **contents):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("x")


def test_ignore_files_and_foreign_builds_are_left_out(tmp_path):
    make(
        tmp_path, "a.py", "a.log", "keep.log", "build/out.py", "sub/b.log", "sub/c.tmp", "c.tmp", "local.cfg"
    )
    make(tmp_path, ".git/HEAD", "node_modules/x/i.js", "env/pyvenv.cfg", "env/lib/y.py")
    (tmp_path / ".gitignore").write_bytes(b"\xef\xbb\xbf*.log\r\n!keep.log\r\nbuild/\r\nlocal.cfg\r\n!\r\n")
    (tmp_path / "sub/.gitignore").write_text("*.tmp\n!b.log\n")
    (tmp_path / ".debug-brokerignore").write_text("!local.cfg\n")
    os.mkfifo(tmp_path / "pipe")
    found = {path for path in scan(tmp_path, ROOMY).files if "ignore" not in path}
    assert found == {"a.py", "keep.log", "sub/b.log", "c.tmp", "local.cfg"}


def test_an_included_file_comes_out_of_an_ignored_folder_alone(tmp_path):
    make(tmp_path, "build/out.py", "build/other.py")
    (tmp_path / ".gitignore").write_text("build/")
    assert set(scan(tmp_path, ROOMY, ["build/out.py"]).files) == {".gitignore", "build/out.py"}


def test_symlinks_are_listed_and_never_followed(tmp_path):
    make(tmp_path, "root/a.py", "outside/private.txt")
    root = tmp_path / "root"
    (root / "out").symlink_to(tmp_path / "outside")
    (root / "in").symlink_to(root / "a.py")
    links = {path: entry.link for path, entry in scan(root, ROOMY).files.items()}
    assert links == {"a.py": None, "out": str(tmp_path / "outside"), "in": "a.py"}


@pytest.mark.parametrize(("limits", "setting"), [(Limits(2, 99), "FILES"), (Limits(99, 2), "BYTES")])
def test_a_workspace_past_a_limit_is_refused_by_name(tmp_path, limits, setting):
    make(tmp_path, "a", "b", "c")
    with pytest.raises(LimitExceeded, match=f"BROKER_MAX_WORKSPACE_{setting}"):
        scan(tmp_path, limits)


def test_a_workspace_is_found_by_the_callers_path(tmp_path):
    make(tmp_path, "shop/src/a.py", "blog/b.py")
    folders = Folders(Settings(projects_dir=tmp_path))
    for name in (str(tmp_path / "shop/src"), "/Users/x/code/shop/", to_posix("C:\\code\\shop\\src")):
        assert folders.holding(name).path == tmp_path / "shop"
    for name in ("/etc", str(tmp_path), "/x/shop/../.."):
        assert folders.holding(name) is None


def test_a_projects_folder_that_is_a_project_is_one_workspace(tmp_path):
    make(tmp_path, "pyproject.toml", "src/a.py")
    assert list(Folders(Settings(projects_dir=tmp_path, projects="/Users/x/shop/")).all()) == ["shop"]

import pytest

from broker.adapters.source_roots import Root, find_root

FILES = ["api/app/main.py", "api/app/util.py", "worker/util.py", "setup.py"]


@pytest.mark.parametrize(
    ("loaded", "root"),
    [
        (["/srv/app/main.py", "/srv/app/util.py"], Root("/srv", "api")),
        (["/code/api/app/main.py", "/code/worker/util.py"], Root("/code", ".")),
        (["/app/main.py", "main.py"], Root("/app", "api/app")),
        (["example.org/shop/worker/util.py"], Root("example.org/shop", ".")),
        (["/venv/site-packages/pip/setup.py", "/usr/lib/os.py"], None),
    ],
)
def test_the_workspace_is_found_among_a_programs_files(loaded, root):
    assert find_root(loaded, FILES) == root

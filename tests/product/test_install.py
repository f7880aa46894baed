"""Installed as a user would, far from the checkout."""

import os
import re
import shutil
import sys

import pytest
import uv

from tests.support.brokers import ROOT, clean_environment
from tests.support.checkouts import run

pytestmark = pytest.mark.slow


def demo_after_installing(source, checkout, tmp_path, **environment):
    """With `uv tool`, as the README says, since most systems refuse pip outside a venv."""
    places = {
        "UV_TOOL_DIR": f"{tmp_path}/tools",
        "UV_TOOL_BIN_DIR": f"{tmp_path}/bin",
        "UV_PYTHON": sys.executable,
    }
    run(uv.find_uv_bin(), "tool", "install", "-c", ROOT / "requirements.txt", source, env=os.environ | places)
    static = "broker/api/console/static/*"
    shipped = {path.name for path in (tmp_path / "tools").glob(f"*/lib/*/site-packages/{static}")}
    assert shipped == {path.name for path in checkout.glob(static)} > {"index.html"}
    shutil.rmtree(checkout)
    output = run(tmp_path / "bin/debug-broker", "demo", cwd=tmp_path, env=clean_environment() | environment)
    assert "1. shop/catalog.py:23 in load_catalog" in output
    assert re.search(r"shop/catalog.py:23 .* ⇒ category = 'tea\\xa0'", output)
    assert "exited with code 0" in output
    assert "records verify" in output
    return output


@pytest.mark.parametrize("system", ["apple-darwin", "manylinux_2_28"])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
@pytest.mark.parametrize("wanted", ["requirements.txt", "pyproject.toml"])
def test_every_dependency_has_a_wheel(wanted, processor, system):
    platform = ["--python-platform", f"{processor}-{system}", "--python-version", "3.13"]
    pinned = run(uv.find_uv_bin(), "pip", "compile", "-q", "--only-binary", ":all:", *platform, ROOT / wanted)
    assert "cryptography==" in pinned


def test_from_a_git_url_with_no_engine(checkout, tmp_path):
    output = demo_after_installing(
        f"git+file://{checkout}", checkout, tmp_path, DOCKER_HOST=f"unix://{tmp_path}/none"
    )
    assert "No Docker engine answered, so this demo uses the process backend" in output


@pytest.mark.container
def test_from_a_wheel_with_an_engine(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", checkout)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert "Programs run in Docker containers" in demo_after_installing(wheel, checkout, tmp_path)

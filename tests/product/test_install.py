"""Installed as a user would, far from the checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.brokers import ROOT, clean_environment

pytestmark = pytest.mark.slow


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def demo_after_installing(source, checkout, tmp_path, **environment):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "-c", ROOT / "requirements.txt", source)
    static = "broker/api/console/static/*"
    shipped = {path.name for path in (tmp_path / "venv").glob(f"lib/*/site-packages/{static}")}
    assert shipped == {path.name for path in checkout.glob(static)} > {"index.html"}
    shutil.rmtree(checkout)
    output = run(
        tmp_path / "venv/bin/debug-broker", "demo", cwd=tmp_path, env=clean_environment() | environment
    )
    assert re.search(r"shop/catalog.py:23 .* ⇒ category = 'tea\\xa0'", output)
    assert "exited with code 0" in output
    assert "records verify" in output
    return output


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

"""The Python recorder's busiest functions are also written in C."""

import json
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.container


def recorded(image, *arguments):
    script = 'cat > /tmp/main.py && PYTHONPATH=/opt/debug-broker python3 /tmp/main.py "$@"'
    command = [
        "docker",
        "run",
        "--rm",
        "-i",
        "--network",
        "none",
        "--tmpfs",
        "/tmp",
        "--entrypoint",
        "sh",
        image,
    ]
    source = Path(__file__).with_name("many_values.py").read_bytes()
    done = subprocess.run([*command, "-c", script, "sh", *arguments], input=source, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def test_the_c_code_writes_the_same_events_as_the_python(python_image):
    (has_c, in_c), (has_it_still, in_python) = recorded(python_image), recorded(python_image, "python")
    assert has_c and not has_it_still and len(in_c) == len(in_python) > 50_000
    assert [pair for pair in zip(in_c, in_python, strict=True) if pair[0] != pair[1]][:3] == []

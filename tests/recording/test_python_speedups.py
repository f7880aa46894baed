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


def test_the_c_code_writes_the_same_events_as_the_python_and_keeps_no_object(python_image):
    in_c, in_python = recorded(python_image), recorded(python_image, "python")
    assert in_c["has_c"] and not in_python["has_c"] and len(in_c["events"]) > 50_000
    pairs = zip(in_c["events"], in_python["events"], strict=True)
    assert [pair for pair in pairs if pair[0] != pair[1]][:3] == []
    assert in_c["miscounted"] == []

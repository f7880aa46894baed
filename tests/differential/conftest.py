import os
import subprocess
import sys

import pytest

from tests.languages.conftest import broker  # noqa: F401


@pytest.fixture(scope="session", autouse=True)
def busy_cores():
    """Races that a quiet machine hides show on a busy one."""
    count = os.cpu_count() if os.environ.get("BUSY") else 0
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(100_000))"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()

"""Builds the images that the tests run in, so that no test waits for one. `make test` runs it first."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.languages.dotnet import with_scripted_adapter
from tests.languages.sample import archives
from tests.support.brokers import ROOT, clean_environment, has_engine
from tests.support.forked import run_command
from tests.support.servers import postgres_image


def build(folder, sources, *languages):
    env = clean_environment(data_dir=folder, adapter_archives=sources)
    done = run_command("images", "build", *languages, env=env)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    print(done.stdout, end="", flush=True)


def build_broker():
    subprocess.run(["docker", "compose", "build", "--quiet"], cwd=ROOT, check=True)


def main():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        print("Building the images that are missing. All of them take about five minutes.", flush=True)
        usual = partial(build, folder, archives())
        # Most of the others share Python's first layer, and Rust shares C's.
        usual("python")
        steps = [
            partial(usual, *group.split()) for group in ("go", "c rust", "java", "javascript", "php", "ruby")
        ]
        steps += [
            partial(build, folder, with_scripted_adapter(Path(folder)), "csharp"),
            postgres_image,
            build_broker,
        ]
        for step in [pool.submit(step) for step in steps]:
            step.result()


if __name__ == "__main__" and has_engine():
    main()

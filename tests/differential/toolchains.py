"""Runs a language's own tools, in the image that its debugged runs have."""

import re

from tests.differential.subjects import in_image


def shell_of(broker, language, toolchain):
    """Gives a function that runs a script in a folder, and by default asserts that it succeeded."""
    image = re.findall(rf"debug-broker-{toolchain}:\w+", broker.cli("images", "build", language).stdout)[0]

    def shell(folder, script, *, check=True):
        done = in_image(image, folder, f"set -e; {script}")
        assert not check or done.returncode == 0, done.stdout[-4000:]
        return done

    return shell

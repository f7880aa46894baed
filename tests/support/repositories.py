"""Git repositories for tests, made with the real git."""

import os
import subprocess


def git(folder, *arguments, stdin=None, check=True):
    options = ["user.name=test", "user.email=test@example.invalid", "protocol.file.allow=always"]
    command = ["git", *(word for option in options for word in ("-c", option)), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout


def write(root, files):
    """A path that ends in a slash is a folder, and a text that begins with `->` is a symlink's target."""
    for name, text in files.items():
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if text.startswith("->"):
            os.symlink(text[2:], path)
        elif not name.endswith("/"):
            path.write_text(text)
    return root


def repository(root, committed, untracked=None):
    """Every one of the `committed` files is added, ignored or not."""
    root.mkdir(parents=True, exist_ok=True)
    git(write(root, committed), "init", "-q", "-b", "main")
    git(root, "add", "--force", ".")
    git(root, "commit", "-q", "--allow-empty", "-m", "Test")
    return write(root, untracked or {})

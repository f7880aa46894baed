"""Fills a folder with a published package's source. `shell` runs a script there, in the language's image."""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import npm
from tests.support.archives import unpack
from tests.support.cache import run


def from_pypi(requirement, folder):
    with TemporaryDirectory() as downloads:
        only_source = ["--no-deps", "--no-binary", requirement.partition("=")[0]]
        run([sys.executable, "-m", "pip", "download", *only_source, "-d", downloads, requirement])
        unpack(next(Path(downloads).iterdir()).read_bytes(), folder, "--gzip", "--strip-components=1")


def from_npm(package, needs, settings, folder):
    """A published package.json lacks what the tests need, or names its repository's other packages."""
    node = npm.node()
    with TemporaryDirectory() as downloads:
        command = [node.with_name("npm"), "pack", "--silent", package]
        packed = run(command, cwd=downloads, env=os.environ | {"PATH": f"{node.parent}:{os.defpath}"}).strip()
        unpack(Path(downloads, packed).read_bytes(), folder, "--gzip", "--strip-components=1")
    described = json.loads((folder / "package.json").read_text())
    kept = {key: described[key] for key in ("name", "version", "type", "main") if key in described}
    versions = dict(word.rsplit("@", 1) for word in needs.split())
    (folder / "package.json").write_text(json.dumps(kept | {"devDependencies": versions} | settings))


def from_go(shell, module, folder):
    shell(
        folder,
        f"cd /tmp; go mod download {module}; cp -r --no-preserve=mode go/pkg/mod/{module}/. /workspace",
    )


def from_crates(shell, crate, folder):
    name, _, version = crate.partition("@")
    shell(
        folder,
        f"cd /tmp; cargo init -q user; cd user; cargo add -q {name}@={version}; cargo fetch; "
        f"cp -r $HOME/.cargo/registry/src/*/{name}-{version}/. /workspace",
    )


def from_maven(shell, artifact, folder):
    """Its sources and its tests' sources, and its own POM as `published.pom`."""
    maven = (
        "cd /tmp; mvn -q -Dmaven.repo.local=/tmp/m2 org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
    )
    steps = [
        f"{maven}:unpack -Dartifact={artifact}:jar:{classifier} -DoutputDirectory=/workspace/src/{part}/java"
        for classifier, part in (("sources", "main"), ("test-sources", "test"))
    ]
    shell(
        folder,
        "; ".join(
            [
                *steps,
                f"{maven}:copy -Dartifact={artifact}:pom -DoutputDirectory=/tmp/pom",
                "cp pom/* /workspace/published.pom",
            ]
        ),
    )


def from_debian(shell, archive, folder):
    """Debian's source package holds the makers' archive. apt needs no root with folders of its own."""
    options = "-o Dir::State::Lists=/tmp/lists -o Dir::Cache=/tmp/cache -o Dir::Etc::SourceParts=/tmp/sources"
    shell(
        folder,
        "cd /tmp; mkdir -p lists/partial cache; cp -r /etc/apt/sources.list.d sources; "
        "cp /etc/apt/sources.list sources/main.list || true; "
        "sed -i 's/^Types: deb$/Types: deb-src/; s/^deb /deb-src /' sources/*; "
        f"apt-get {options} update; apt-get {options} source --download-only {archive.partition('_')[0]}; "
        f"tar -xf {archive} --strip-components=1 -C /workspace",
    )

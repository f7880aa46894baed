"""What the C# tests are made of: project files, a package, the scripted adapter, and a wait for a run."""

import gzip
import hashlib
import io
import shlex
import tarfile
import zipfile
from pathlib import Path

from broker.sandboxes.layout import RUNTIME
from tests.languages.sample import archives
from tests.support.agent import headline, session_of


def csproj(items="", sdk="Microsoft.NET.Sdk", properties="<OutputType>Exe</OutputType>", framework="net10.0"):
    return (
        f'<Project Sdk="{sdk}"><PropertyGroup><TargetFramework>{framework}</TargetFramework>{properties}'
        f"<ImplicitUsings>enable</ImplicitUsings></PropertyGroup><ItemGroup>{items}</ItemGroup></Project>"
    )


def package(name, version):
    """It brings its code as source, so that making it takes no compiler."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        about = f"<id>{name}</id><version>{version}</version><authors>-</authors><description>-</description>"
        archive.writestr(f"{name}.nuspec", f"<package><metadata>{about}</metadata></package>")
        compiled = '<ItemGroup><Compile Include="$(MSBuildThisFileDirectory)Made.cs"/></ItemGroup>'
        archive.writestr(f"build/{name}.props", f"<Project>{compiled}</Project>")
        archive.writestr("build/Made.cs", f'class Made {{ public const string Version = "{version}"; }}')
    return packed.getvalue()


def with_scripted_adapter(folder):
    script = Path(__file__).with_name("scripted_netcoredbg.py").read_bytes()
    starter = f'#!/bin/sh\nexec {shlex.join(RUNTIME)} -I -S "$0.py"\n'.encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in {"netcoredbg": starter, "netcoredbg.py": script}.items():
            entry = tarfile.TarInfo(f"netcoredbg/{name}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    # With no time in it, the image is built once.
    content = gzip.compress(packed.getvalue(), mtime=0)
    (folder / "netcoredbg.tar.gz").write_bytes(content)
    (folder / "netcoredbg.tar.gz.sha256").write_text(hashlib.sha256(content).hexdigest())
    for path in archives().glob("dotnet-sdk.tar.gz*"):
        (folder / path.name).symlink_to(path)
    return folder


def ended(agent, reply):
    while headline(reply).startswith(("starting", "running")):
        reply = agent.attempt("get_status", session=session_of(reply), wait_seconds=50)[0]
    return reply

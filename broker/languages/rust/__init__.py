"""Rust. Its debugger and its builder are those of C and C++."""

from dataclasses import replace

from broker.environments.toolchains import Toolchain
from broker.languages.native import C
from broker.languages.native.launch import ELF
from broker.languages.rust import cargo
from broker.languages.rust.versions import choose_tools

RUST = replace(
    C,
    name="rust",
    extensions=(".rs",),
    manifests=("Cargo.toml",),
    commands=("cargo",),
    executable="cargo",
    toolchain=Toolchain("rust", folders=("native", "rust")),
    install=cargo.plan_install,
    tools=choose_tools,
    build=cargo.plan_build,
    plan=cargo.plan_launch,
    recognise=lambda text: 2 if text.startswith(ELF) and "library/std/src/" in text else 0,
)

"""Rust. Its debugger and its builder are those of C and C++."""

from dataclasses import replace

from broker.environments.toolchains import Toolchain
from broker.languages.native import ELF, C
from broker.languages.rust import cargo

RUST = replace(
    C,
    name="rust",
    extensions=(".rs",),
    manifests=("Cargo.toml",),
    commands=("cargo",),
    toolchain=Toolchain("rust", folders=("native", "rust")),
    install=cargo.plan_install,
    build=cargo.plan_build,
    plan=cargo.plan_launch,
    recognise=lambda text: 2 if text.startswith(ELF) and "library/std/src/" in text else 0,
)

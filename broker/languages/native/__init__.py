"""C, C++ and Rust: one debugger, and one builder that runs in the sandbox."""

from dataclasses import replace

from broker.adapters.gdb import GDB
from broker.environments.toolchains import Toolchain
from broker.languages.base import Language
from broker.languages.native import cargo, cmake
from broker.languages.native.configuration import adapt_configuration
from broker.languages.native.launch import plan_build, plan_launch

_ELF = "\x7fELF"

C = Language(
    name="c",
    extensions=(".c", ".h"),
    manifests=("CMakeLists.txt", "GNUmakefile", "makefile", "Makefile"),
    configuration_types=("cppdbg", "lldb", "lldb-dap", "gdb"),
    commands=(),
    toolchain=Toolchain("native"),
    adapter=GDB,
    install=cmake.plan_install,
    build=plan_build,
    plan=plan_launch,
    recognise=lambda text: int(text.startswith(_ELF)),
    adapt_configuration=adapt_configuration,
)
CPP = replace(
    C, name="cpp", extensions=(".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx"), recognise=lambda _: 0
)
RUST = replace(
    C,
    name="rust",
    extensions=(".rs",),
    manifests=("Cargo.toml",),
    commands=("cargo",),
    toolchain=Toolchain("rust", shares=("native",)),
    install=cargo.plan_install,
    build=cargo.plan_build,
    plan=cargo.plan_launch,
    recognise=lambda text: 2 * (text.startswith(_ELF) and "library/std/src/" in text),
)

"""C and C++: one debugger, and one builder that runs in the sandbox. Rust uses both too."""

from dataclasses import replace

from broker.environments.toolchains import Toolchain
from broker.languages.base import Language
from broker.languages.native.attach import ATTACH
from broker.languages.native.configuration import adapt_configuration
from broker.languages.native.driver import GDB
from broker.languages.native.install import plan_install
from broker.languages.native.launch import ELF, choose_standby, is_instrumented, plan_build, plan_launch

C = Language(
    name="c",
    extensions=(".c", ".h"),
    manifests=("CMakeLists.txt", "meson.build", "configure.ac", "GNUmakefile", "makefile", "Makefile"),
    configuration_types=("cppdbg", "lldb", "lldb-dap", "gdb"),
    commands=("ctest", "cmake", "meson", "ninja"),
    executable="cc",
    toolchain=Toolchain("native"),
    adapter=GDB,
    attach=ATTACH,
    install=plan_install,
    build=plan_build,
    plan=plan_launch,
    is_instrumented=is_instrumented,
    standby=choose_standby,
    recognise=lambda text: int(text.startswith(ELF)),
    adapt_configuration=adapt_configuration,
)
CPP = replace(
    C, name="cpp", extensions=(".cpp", ".cc", ".cxx", ".c++", ".hpp", ".hh", ".hxx"), recognise=lambda _: 0
)

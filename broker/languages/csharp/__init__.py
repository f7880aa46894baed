"""C#: lone files, projects and prebuilt assemblies, under netcoredbg."""

from broker.languages.base import Language
from broker.languages.csharp.build import plan_build
from broker.languages.csharp.configurations import adapt_configuration
from broker.languages.csharp.install import plan_install
from broker.languages.csharp.launch import plan_launch
from broker.languages.csharp.netcoredbg import NETCOREDBG
from broker.languages.csharp.toolchain import DOTNET
from broker.languages.csharp.versions import choose_tools

CSHARP = Language(
    name="csharp",
    extensions=(".cs", ".csproj", ".sln", ".slnx", ".dll"),
    manifests=("*.csproj", "*.sln", "*.slnx"),
    configuration_types=("coreclr", "dotnet"),
    commands=("dotnet",),
    tools=choose_tools,
    executable="dotnet",
    toolchain=DOTNET,
    adapter=NETCOREDBG,
    install=plan_install,
    build=plan_build,
    plan=plan_launch,
    adapt_configuration=adapt_configuration,
)

"""The .NET SDK and netcoredbg, and the settings under which the SDK runs in a sandbox."""

from broker.environments.toolchains import ADAPTER_FOLDER, Archive, Download, Toolchain

# The one framework that the image can build for without fetching its reference assemblies.
FRAMEWORK = "net10.0"

_SDK = "https://builds.dotnet.microsoft.com/dotnet/Sdk/10.0.401/dotnet-sdk-10.0.401-linux-{}.tar.gz"
_NETCOREDBG = "https://github.com/Samsung/netcoredbg/releases/download/3.2.0-1092/netcoredbg-linux-{}.tar.gz"

DOTNET = Toolchain(
    "dotnet",
    folders=("csharp",),
    archives=(
        Archive(
            "dotnet-sdk",
            {
                "amd64": Download(
                    _SDK.format("x64"),
                    "51c8b999af9e8dd9998c9edc5944e19a90788862068acd38694e098889054ce8"
                    "c23d4f0c5cccfa16bf187d044562359e5ee69a9f8ad0bbe913ba90311fbce25b",
                ),
                "arm64": Download(
                    _SDK.format("arm64"),
                    "58ace73ced6b4360754689a686bdfb8a317f4da6cb8bb416dbc7d0ba9f47e43e"
                    "3c09f5eb1f1a1cfaacbd10df9558da4882bf2a5e195d6ab56a02c1f9f76102ed",
                ),
            },
        ),
        Archive(
            "netcoredbg",
            {
                "amd64": Download(
                    _NETCOREDBG.format("amd64"),
                    "080eb3b2d2152465f599d3b33d1ee6e747794e11cc0a3773ec689f5e5f2c5afa",
                ),
                "arm64": Download(
                    _NETCOREDBG.format("arm64"),
                    "065ff49badec8a695dbea2de6ab6a330c774a191e426a217ab8cc05250627ccb",
                ),
            },
        ),
    ),
)

# MSBuild takes variables as properties, so these also reach a `dotnet` that the project's own commands run.
SDK_ENV = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK": "1",
    "NuGetAudit": "false",
    # A build server would outlive the build, with its memory and its open files.
    "MSBUILDDISABLENODEREUSE": "1",
    "UseRazorBuildServer": "false",
    "UseSharedCompilation": "false",
}
OFFLINE_SDK_ENV = {**SDK_ENV, "RestoreConfigFile": f"{ADAPTER_FOLDER}/offline.config"}

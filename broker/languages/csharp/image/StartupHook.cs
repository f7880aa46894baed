using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.InteropServices;
using System.Threading;

/// <summary>
/// Runs before Main in every .NET process of a run, and holds it until a netcoredbg of its own has attached.
/// Attaching leaves the program its own stdin, output and exit code, and reaches test hosts and children.
/// The runtime finds this class by its name, which must have no namespace.
/// </summary>
internal static class StartupHook
{
    public static void Initialize()
    {
        // The command that starts relay.py, a word to a line.
        string relay = Environment.GetEnvironmentVariable("DEBUG_BROKER_RELAY");
        string program = Environment.GetCommandLineArgs()[0];
        if (string.IsNullOrEmpty(relay) || IsSdkTool(program))
            return;
        // The adapter finds this process through pipes in the temporary folder.
        string[] environment =
            { "TMPDIR=" + Path.GetTempPath(), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_TieredPGO=0" };
        string[] command = $"{relay}\n{Libc.getpid()}\n{Path.GetFileName(program)}".Split('\n');
        if (!Libc.Spawn(command, environment, out int pid) || !AwaitDebugger(pid))
        {
            Console.Error.WriteLine(
                "debug-broker: netcoredbg could not start. It needs an image with glibc and libstdc++.");
            Environment.Exit(126);
        }
    }

    /// <summary>`dotnet run` and `dotnet test` are .NET programs too, and so are MSBuild and the compiler.</summary>
    static bool IsSdkTool(string program)
    {
        string sdks = Path.GetFullPath(Path.Combine(RuntimeEnvironment.GetRuntimeDirectory(), "../../../sdk/"));
        return AppContext.BaseDirectory.StartsWith(sdks, StringComparison.Ordinal)
            && Path.GetFileName(program) != "testhost.dll";
    }

    /// <summary>False if the adapter broke down. One that ends cleanly has let this process go.</summary>
    static bool AwaitDebugger(int relay)
    {
        bool attached;
        do
        {
            // The flag is raised just before the runtime is halted to place the breakpoints: sleep once more.
            attached = Debugger.IsAttached;
            Thread.Sleep(5);
            if (Libc.HasEnded(relay, out int status))
                return status == 0;
        }
        while (!attached);
        return true;
    }
}

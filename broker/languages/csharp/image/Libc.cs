using System;
using System.Runtime.InteropServices;

/// <summary>System.Diagnostics.Process would take over the program's signals, and share its stdin and output.</summary>
internal static class Libc
{
    const int O_RDWR = 2, WNOHANG = 1;

    public static bool Spawn(string[] command, string[] environment, out int pid)
    {
        // Opaque; 80 bytes in glibc and musl.
        IntPtr actions = Marshal.AllocHGlobal(256);
        posix_spawn_file_actions_init(actions);
        // Holding the program's output open would hang a parent that reads it to its end.
        for (int file = 0; file <= 2; file++)
            posix_spawn_file_actions_addopen(actions, file, "/dev/null", O_RDWR, 0);
        int error = posix_spawn(out pid, command[0], actions, IntPtr.Zero, Ended(command), Ended(environment));
        posix_spawn_file_actions_destroy(actions);
        Marshal.FreeHGlobal(actions);
        return error == 0;
    }

    public static bool HasEnded(int pid, out int status) => waitpid(pid, out status, WNOHANG) == pid;

    static string[] Ended(string[] words)
    {
        Array.Resize(ref words, words.Length + 1);
        return words;
    }

    [DllImport("libc")] public static extern int getpid();
    [DllImport("libc")] static extern int waitpid(int pid, out int status, int options);
    [DllImport("libc")] static extern int posix_spawn_file_actions_init(IntPtr actions);
    [DllImport("libc")] static extern int posix_spawn_file_actions_destroy(IntPtr actions);
    [DllImport("libc")]
    static extern int posix_spawn_file_actions_addopen(IntPtr actions, int file, string path, int flags, int mode);
    [DllImport("libc")]
    static extern int posix_spawn(
        out int pid, string path, IntPtr actions, IntPtr attributes, string[] command, string[] environment);
}

/* launch SOCKET PROGRAM [ARGUMENT...]
 *
 * Starts a gdb that speaks DAP on SOCKET, waits until it has attached, and becomes PROGRAM. So the program
 * keeps this process's id, input, output and parent, and its exit status needs no relaying. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 127 };

static int connect_to(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) errx(CANNOT_RUN, "the socket's path is too long: %s", path);
    strcpy(address.sun_path, path);
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0 || connect(link, (struct sockaddr *)&address, sizeof address) < 0)
        err(CANNOT_RUN, "cannot reach the broker at %s", path);
    return link;
}

static void become_gdb(int link, int attached, pid_t program) {
    char process[32], signal[32];
    snprintf(process, sizeof process, "DEBUG_PROCESS=%d", program);
    snprintf(signal, sizeof signal, "DEBUG_ATTACHED_FD=%d", dup(attached));
    /* Nothing of the program's environment: its LD_PRELOAD or PYTHONPATH would reach into gdb. */
    char *environment[] = {
        process, signal, "LC_ALL=C.UTF-8", "PYTHONHOME=" ADAPTER "/runtime", "PYTHONSAFEPATH=1",
        "HOME=/", "PYTHONPATH=" ADAPTER, "GCONV_PATH=" ADAPTER "/runtime/lib/gconv", NULL,
    };
    char *words[] = {
        ADAPTER "/runtime/ld.so", "--library-path", ADAPTER "/runtime/lib", ADAPTER "/runtime/bin/gdb",
        "--nx", "--quiet", "--data-directory=" ADAPTER "/runtime/share/gdb", "--interpreter=dap",
        "-iex", "set auto-load off", "-iex", "python import debugger.server", NULL,
    };
    /* Out of the program's group, which the program may signal. */
    setsid();
    dup2(link, STDIN_FILENO);
    dup2(link, STDOUT_FILENO);
    execve(words[0], words, environment);
    err(CANNOT_RUN, "cannot start gdb");
}

int main(int count, char **words) {
    if (count < 3) errx(CANNOT_RUN, "usage: launch SOCKET PROGRAM [ARGUMENT...]");
    int link = connect_to(words[1]), attached[2];
    if (pipe2(attached, O_CLOEXEC) < 0) err(CANNOT_RUN, "pipe");
    /* Under Yama only an ancestor may attach, unless told otherwise. Without Yama this fails, harmlessly. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);

    /* Forked twice, so that the program has no child that it did not start. */
    pid_t program = getpid(), middle = fork();
    if (middle == 0) {
        if (fork() == 0) become_gdb(link, attached[1], program);
        _exit(0);
    }
    if (middle < 0) err(CANNOT_RUN, "fork");
    waitpid(middle, NULL, 0);
    close(link);
    close(attached[1]);

    char byte;
    if (read(attached[0], &byte, 1) != 1)
        errx(CANNOT_RUN, "gdb could not attach. The host must allow ptrace: kernel.yama.ptrace_scope 0 or 1.");
    execvp(words[2], words + 2);
    err(CANNOT_RUN, "cannot run %s", words[2]);
}

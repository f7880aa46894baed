/* launch SOCKET PROGRAM [ARGUMENT...]
 *
 * Starts a gdb that speaks DAP on SOCKET, waits until it has attached, and becomes PROGRAM. So the program
 * keeps this process's id, input, output and parent, and its exit status needs no relaying.
 *
 * launch --attach SOCKET PROCESS DESCRIPTOR
 *
 * Becomes a gdb for a process that waits to read from the other end of DESCRIPTOR. See children.c.
 *
 * launch --stand-by SOCKET
 *
 * Becomes a gdb that waits at SOCKET.gdb, for the first form to use in place of a new one. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each gdb takes tens of megabytes, and a program may fork without end. */
enum { CANNOT_RUN = 127, MOST_CHILDREN = 8, FIRST_FREE_DESCRIPTOR = 3 };

static int try_to_connect(const char *path, const char *ending) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s%s", path, ending) >= (int)sizeof address.sun_path)
        errx(CANNOT_RUN, "the socket's path is too long: %s", path);
    int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (link < 0 || connect(link, (struct sockaddr *)&address, sizeof address) == 0) return link;
    close(link);
    return -1;
}

static int connect_to(const char *path) {
    int link = try_to_connect(path, "");
    if (link < 0) err(CANNOT_RUN, "cannot reach the broker at %s", path);
    return link;
}

/* The variables tell debugger/server.py what to debug. The last ones may be NULL. */
static void start_gdb(char *first, char *second, char *third) {
    /* Nothing of the program's environment: its LD_PRELOAD or PYTHONPATH would reach into gdb. */
    char *environment[] = {
        "LC_ALL=C.UTF-8", "PYTHONHOME=" ADAPTER "/runtime", "PYTHONSAFEPATH=1",
        "HOME=/", "PYTHONPATH=" ADAPTER, "GCONV_PATH=" ADAPTER "/runtime/lib/gconv", first, second, third, NULL,
    };
    char *words[] = {
        ADAPTER "/runtime/ld.so", "--library-path", ADAPTER "/runtime/lib", ADAPTER "/runtime/bin/gdb",
        "--nx", "--quiet", "--data-directory=" ADAPTER "/runtime/share/gdb", "--interpreter=dap",
        "-iex", "set auto-load off", "-iex", "python import debugger.server", NULL,
    };
    execve(words[0], words, environment);
    err(CANNOT_RUN, "cannot start gdb");
}

static void become_gdb(int link, int attached, pid_t program, int is_loaded) {
    char process[32], signal[32];
    snprintf(process, sizeof process, "DEBUG_PROCESS=%d", program);
    snprintf(signal, sizeof signal, "DEBUG_ATTACHED_FD=%d", attached);
    fcntl(attached, F_SETFD, 0);
    /* Out of the program's group, which the program may signal. */
    setsid();
    dup2(link, STDIN_FILENO);
    dup2(link, STDOUT_FILENO);
    start_gdb(process, signal, is_loaded ? "DEBUG_IS_LOADED=1" : NULL);
}

/* Returns whether a gdb that was standing by has taken the two descriptors. See debugger/standby.py. */
static int hand_to_standby(const char *socket_path, int link, int attached) {
    int standby = try_to_connect(socket_path, ".gdb"), descriptors[] = {link, attached};
    if (standby < 0) return 0;
    char process[32], answer;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)] = {0};
    struct iovec text = {process, snprintf(process, sizeof process, "%d", getpid())};
    struct msghdr message = {
        .msg_iov = &text, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control,
    };
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof descriptors), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS,
    };
    memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);
    int is_taken = sendmsg(standby, &message, MSG_NOSIGNAL) > 0 && read(standby, &answer, 1) == 1;
    close(standby);
    return is_taken;
}

/* Forked twice, so that the program has no child that it did not start. */
static void start_own_gdb(int link, int attached) {
    pid_t program = getpid(), middle = fork();
    if (middle == 0) {
        if (fork() == 0) become_gdb(link, attached, program, 0);
        _exit(0);
    }
    if (middle < 0) err(CANNOT_RUN, "fork");
    waitpid(middle, NULL, 0);
}
/* The lock lasts as long as the gdb that inherits it. */
static int take_turn(const char *socket_path) {
    char path[256];
    for (int number = 0; number < MOST_CHILDREN; number++) {
        snprintf(path, sizeof path, "%s.%d", socket_path, number);
        int lock = open(path, O_RDONLY | O_CREAT, 0600);
        if (flock(lock, LOCK_EX | LOCK_NB) == 0) return 1;
        close(lock);
    }
    return 0;
}

static void send_event(int link, const char *fields) {
    char event[256];
    int size = snprintf(event, sizeof event, "{\"seq\":1,\"type\":\"event\",%s}", fields);
    dprintf(link, "Content-Length: %d\r\n\r\n%s", size, event);
}

static int attach(const char *socket_path, pid_t program, int attached) {
    /* Nothing of the program's stays open or blocked here: its parent may wait for a pipe to close. */
    attached = fcntl(attached, F_DUPFD, FIRST_FREE_DESCRIPTOR);
    dup2(attached, FIRST_FREE_DESCRIPTOR);
    closefrom(FIRST_FREE_DESCRIPTOR + 1);
    int nowhere = open("/dev/null", O_RDWR);
    for (int standard = 0; standard < FIRST_FREE_DESCRIPTOR; standard++) dup2(nowhere, standard);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);

    int has_turn = take_turn(socket_path), link = connect_to(socket_path);
    if (has_turn) become_gdb(link, FIRST_FREE_DESCRIPTOR, program, 1);
    send_event(link, "\"event\":\"unwatched\",\"body\":{\"reason\":\"only 8 children are debugged at once\"}");
    send_event(link, "\"event\":\"terminated\"");
    return 0;
}

int main(int count, char **words) {
    if (count == 5 && strcmp(words[1], "--attach") == 0) return attach(words[2], atoi(words[3]), atoi(words[4]));
    char *variable;
    if (count == 3 && strcmp(words[1], "--stand-by") == 0 && asprintf(&variable, "DEBUG_STANDBY=%s.gdb", words[2]) > 0)
        start_gdb(variable, NULL, NULL);
    if (count < 3) errx(CANNOT_RUN, "usage: launch SOCKET PROGRAM [ARGUMENT...]");
    int link = connect_to(words[1]), attached[2];
    if (pipe2(attached, O_CLOEXEC) < 0) err(CANNOT_RUN, "pipe");
    /* Under Yama only an ancestor may attach, unless told otherwise. Without Yama this fails, harmlessly. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);

    if (!hand_to_standby(words[1], link, attached[1])) start_own_gdb(link, attached[1]);
    close(link);
    close(attached[1]);

    char byte;
    if (read(attached[0], &byte, 1) != 1)
        errx(CANNOT_RUN, "gdb could not attach. The host must allow ptrace: kernel.yama.ptrace_scope 0 or 1.");
    execvp(words[2], words + 2);
    err(CANNOT_RUN, "cannot run %s", words[2]);
}

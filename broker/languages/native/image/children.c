/* Preloaded into every process of a run. One that runs a program of the project's gets a gdb of its own,
 * before any of its code runs, and so does each of its forks. Shells, make and compilers are left alone.
 *
 * This runs before libc and the sanitizers are set up, and after a fork. So it makes only system calls. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));
extern int pthread_atfork(void (*)(void), void (*)(void), void (*)(void)) __attribute__((weak));

static const char *const INSTALLED[] = {"/usr/", "/bin/", "/sbin/", "/lib", "/opt/", NULL};
/* Toolchains that the broker has fetched, and the programs by which builds probe or prepare. */
static const char *const HELPERS[] = {
    "/.tools/", "/conftest", "/cmTC_", "/sanitycheck", "/build-script-", "/build_script_", "/rust_out", NULL,
};

static char socket_path[108];

/* What follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix) {
    while (*prefix && *text == *prefix) text++, prefix++;
    return *prefix ? NULL : text;
}

static const char *find(const char *text, const char *part) {
    for (; *text; text++)
        if (after(text, part)) return after(text, part);
    return NULL;
}

static int is_the_projects(void) {
    char path[4096];
    long size = syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
    path[size < 0 ? 0 : size] = 0;
    for (const char *const *folder = INSTALLED; *folder; folder++)
        if (after(path, *folder)) return 0;
    for (const char *const *helper = HELPERS; *helper; helper++)
        if (find(path, *helper)) return 0;
    return size > 0;
}

static int is_traced(void) {
    char status[1024];
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY);
    long size = syscall(SYS_read, file, status, sizeof status - 1);
    syscall(SYS_close, file);
    status[size < 0 ? 0 : size] = 0;
    return !find(status, "TracerPid:\t0");
}

static char *in_decimal(long number, char *end) {
    *end = 0;
    do *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

/* Returns when gdb has attached, or cannot. */
static void await_debugger(void) {
    int attached[2], error = errno;
    char process[24], signal[24], byte;
    if (syscall(SYS_pipe2, attached, 0) < 0) return;
    char *words[] = {
        ADAPTER "/bin/launch", "--attach", socket_path, in_decimal(syscall(SYS_getpid), process + 23),
        in_decimal(attached[1], signal + 23), NULL,
    };
    syscall(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    /* Cloned twice and with no exit signal, so that the program never learns of a child. */
    long middle = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (middle == 0) {
        if (syscall(SYS_clone, 0, 0, 0, 0, 0) == 0) syscall(SYS_execve, words[0], words, words + 5);
        syscall(SYS_exit, 0);
    }
    while (middle > 0 && syscall(SYS_wait4, middle, NULL, __WALL, NULL) < 0 && errno == EINTR) continue;
    syscall(SYS_close, attached[1]);
    while (syscall(SYS_read, attached[0], &byte, 1) < 0 && errno == EINTR) continue;
    syscall(SYS_close, attached[0]);
    errno = error;
}

/* glibc has not yet set `environ`, and only glibc passes the variables. */
__attribute__((constructor)) static void begin(int count, char **words, char **variables) {
    (void)count, (void)words;
    for (char **variable = environ ? environ : variables; *variable; variable++) {
        const char *path = after(*variable, "DEBUG_BROKER_SOCKET=");
        for (size_t at = 0; path && path[at] && at < sizeof socket_path - 1; at++) socket_path[at] = path[at];
    }
    if (!*socket_path || !is_the_projects()) return;
    if (__register_atfork)
        __register_atfork(NULL, NULL, await_debugger, NULL);
    else if (pthread_atfork)
        pthread_atfork(NULL, NULL, await_debugger);
    if (!is_traced()) await_debugger();
}

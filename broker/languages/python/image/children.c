/* Preloaded into every process that a debugged program starts. If the process is a Python, it starts again
 * through debuggee/relaunch.py. So Python is debugged however many shells and makes lie in between. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 21, MOST_WORDS = 1 << 16, OWN_WORDS = 4 };

static char line[LONGEST_LINE];
static char *words[MOST_WORDS];

static int is_python(void) {
    ssize_t size = readlink("/proc/self/exe", line, sizeof line - 1);
    line[size < 0 ? 0 : size] = 0;
    const char *name = strrchr(line, '/');
    return name && (strcmp(name, "/python") == 0 || strncmp(name, "/python3", 8) == 0);
}

/* relaunch.py gives a process's id here when it has nothing to debug, as with `python --version`. */
static int is_passed_over(void) {
    const char *id = getenv("DEBUG_BROKER_PLAIN");
    long number = 0;
    while (id && *id) number = number * 10 + *id++ - '0';
    return number == getpid();
}

__attribute__((constructor)) static void relaunch(void) {
    char *script = getenv("DEBUG_BROKER_RELAUNCH");
    if (!script || !is_python() || is_passed_over()) return;
    /* Only glibc gives a constructor the program's arguments. */
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = 0, count = OWN_WORDS;
    for (ssize_t got; (got = read(file, line + size, sizeof line - size)) > 0;) size += got;
    close(file);
    for (char *word = line; word < line + size; word += strlen(word) + 1) {
        if (count == MOST_WORDS - 1 || strstr(word, "/languages/python/debuggee/")) return;
        words[count++] = word;
    }
    words[0] = line, words[1] = "-I", words[2] = "-S", words[3] = script;
    execv("/proc/self/exe", words);
}

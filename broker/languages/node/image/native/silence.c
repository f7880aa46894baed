// Node's inspector announces each session on stderr, where a test that reads a child's output would find it.
#include <stdio.h>
#include <string.h>

#include "hooks.h"

static const char *const ANNOUNCEMENTS[] = {"Debugger attached.\n", "Waiting for the debugger to disconnect...\n"};

// A compiler makes this call of an `fprintf` with a fixed text. JavaScript's own output does not pass through it.
static size_t our_fwrite(const void *data, size_t size, size_t count, FILE *stream) {
  for (size_t index = 0; index < sizeof ANNOUNCEMENTS / sizeof *ANNOUNCEMENTS; index++)
    if (size * count == strlen(ANNOUNCEMENTS[index]) && memcmp(data, ANNOUNCEMENTS[index], size * count) == 0) return count;
  return fwrite(data, size, count, stream);
}

void silence_inspector(void) { redirect("fwrite", our_fwrite); }

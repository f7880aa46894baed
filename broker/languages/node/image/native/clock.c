// Leaves the time spent paused out of Node's clocks, and so out of its timers, `Date` and `performance.now`.
// adapter/clock.cjs writes the one number that all of a run's processes go by.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "hooks.h"

#define SECOND 1000000000LL

// The nanoseconds spent paused so far. During a pause it is negative: the time at which the clock stands.
static const int64_t *shared;
// What had been spent before this process began. Its monotonic clock must not jump back by that.
static int64_t spent_before;
static int64_t latest;
static int (*real_timedwait)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);

static int64_t nanoseconds(const struct timespec *time) { return time->tv_sec * SECOND + time->tv_nsec; }

static int64_t real(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return nanoseconds(&time);
}

// The run's time at the real time `now`. The adapter stops the clock a moment before it says so, hence `latest`.
static int64_t run_time(int64_t now) {
  int64_t state = __atomic_load_n(shared, __ATOMIC_RELAXED);
  int64_t time = state < 0 ? -state : now - state;
  int64_t seen = __atomic_load_n(&latest, __ATOMIC_RELAXED);
  while (time > seen)
    if (__atomic_compare_exchange_n(&latest, &seen, time, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return time;
  return seen;
}

static int64_t spent(void) {
  int64_t now = real(CLOCK_MONOTONIC);
  return now - run_time(now);
}

static int our_clock_gettime(clockid_t clock, struct timespec *result) {
  if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE) return clock_gettime(clock, result);
  int64_t time = run_time(real(CLOCK_MONOTONIC)) + spent_before;
  *result = (struct timespec){time / SECOND, time % SECOND};
  return 0;
}

// V8 reads the date with this.
static int our_gettimeofday(struct timeval *result, void *zone) {
  int64_t behind = spent();
  int64_t time = real(CLOCK_REALTIME) - behind;
  *result = (struct timeval){time / SECOND, time % SECOND / 1000};
  return 0;
}

// The kernel takes a deadline by the real clock. One on the monotonic clock is told from a date by its size.
static int our_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  if (deadline->tv_sec >= SECOND) return real_timedwait(condition, mutex, deadline);
  int64_t time = nanoseconds(deadline) + spent() - spent_before;
  return real_timedwait(condition, mutex, &(struct timespec){time / SECOND, time % SECOND});
}

// The time between two calls is left out of this process's monotonic clock, and so out of its uptime.
void toggle_own_clock(void) {
  static int64_t stopped;
  int64_t now = real(CLOCK_MONOTONIC);
  if (stopped) spent_before -= now - stopped;
  stopped = stopped ? 0 : now;
}

void follow_adapters_clock(void) {
  const char *path = getenv("DEBUG_BROKER_CLOCK");
  int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (fd < 0) return;
  shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, fd, 0);
  close(fd);
  // glibc has two versions of it, and a plain call from here would get the obsolete one.
  real_timedwait = dlsym(RTLD_DEFAULT, "pthread_cond_timedwait");
  if (shared == MAP_FAILED || !real_timedwait) return;
  spent_before = spent();
  redirect("pthread_cond_timedwait", our_timedwait);
  redirect("clock_gettime", our_clock_gettime);
  redirect("gettimeofday", our_gettimeofday);
}

/* Preloaded into the demo: counts glibc's allocations, on all threads, from one paced frame's sleep
   to a later one's, and prints the number of sleeps and the count at exit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

enum { WARMUP_SLEEPS = 10 };
static atomic_long calls;
static long sleeps, at_first, at_last;

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t), *__libc_memalign(size_t, size_t);

void *malloc(size_t size) { calls++; return __libc_malloc(size); }
void *calloc(size_t count, size_t size) { calls++; return __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { calls++; return __libc_realloc(old, size); }
int posix_memalign(void **out, size_t align, size_t size) { calls++; return (*out = __libc_memalign(align, size)) ? 0 : 12; }

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    static int (*next)(clockid_t, int, const struct timespec *, struct timespec *);
    if (!next) next = dlsym(RTLD_NEXT, "clock_nanosleep");
    at_last = calls;
    if (++sleeps <= WARMUP_SLEEPS) at_first = at_last;
    return next(clock, flags, time, left);
}

int nanosleep(const struct timespec *time, struct timespec *left) { return clock_nanosleep(CLOCK_MONOTONIC, 0, time, left) ? -1 : 0; }

__attribute__((destructor)) static void report(void) { fprintf(stderr, "%ld %ld\n", sleeps, at_last - at_first); }

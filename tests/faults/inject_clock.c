/* With FAULT_CLOCK set, the wall clock is right once, and then jumps by days at every look. */
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { DAY = 24 * 60 * 60 };

int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    static atomic_long looks;
    int result = __real_clock_gettime(clock, time);

    if (clock == CLOCK_REALTIME && getenv("FAULT_CLOCK")) {
        long look = looks++;

        time->tv_sec += (look % 2 ? -look : look) * DAY;
    }
    return result;
}

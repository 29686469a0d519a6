/* The linker sends dlsym() here, which puts a relay in front of each vendor's function. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "inject.h"
#include "os/text.h"

/* Their parameters are all integers and pointers, so one type can pass on any of them. */
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef int (*vendor_function)(PARAMETERS);

static const struct vendor {
    const char *prefix;
    int unknown_error;
} vendors[] = { { "nvml", 999 },
                { "ixml", 999 },
                { "dcgm", -3 },
                { "amdsmi", -1 },
                { "NVPW", 1 },
                { "cu", 999 },
                { "hipGetStreamDeviceId", -1 },
                { "hip", 999 } };

static struct relay {
    const char *name;
    vendor_function real;
    int error;
} relays[256];

static int pass_on(const struct relay *relay, const void *caller, PARAMETERS)
{
    if (!inject_strikes(relay->name, caller))
        return relay->real(ARGUMENTS);
    /* Or the stand-in's leak would count as ours. */
    if (strcasestr(relay->name, "free") || strstr(relay->name, "EventDestroy"))
        relay->real(ARGUMENTS);
    return relay->error;
}

/* clang-format off */
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n) EIGHT(each, n##0) EIGHT(each, n##1) EIGHT(each, n##2) EIGHT(each, n##3) \
                            EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define EACH_IN_OCTAL(each) SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01) SIXTY_FOUR(each, 02) SIXTY_FOUR(each, 03)
#define DEFINE(n) \
    static int entry_##n(PARAMETERS) { return pass_on(&relays[n], __builtin_return_address(0), ARGUMENTS); }
#define LIST(n) entry_##n,

EACH_IN_OCTAL(DEFINE)
static const vendor_function entries[] = { EACH_IN_OCTAL(LIST) };
/* clang-format on */

static vendor_function find_entry(struct relay wanted)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    size_t i = 0;

    pthread_mutex_lock(&lock);
    while (relays[i].real && relays[i].real != wanted.real) {
        if (++i == ARRAY_LEN(relays))
            abort();
    }
    if (!relays[i].real)
        relays[i] = wanted;
    pthread_mutex_unlock(&lock);
    return entries[i];
}

void *__real_dlsym(void *library, const char *name);
void *__wrap_dlsym(void *library, const char *name);

void *__wrap_dlsym(void *library, const char *name)
{
    void *real = __real_dlsym(library, name);

    for (size_t i = 0; real && !strcasestr(name, "string") && i < ARRAY_LEN(vendors); i++) {
        if (text_after(name, vendors[i].prefix))
            return find_entry((struct relay){ name, real, vendors[i].unknown_error });
    }
    return real;
}

/* The lock, from the side of its owner. */
#include "clocks/lock.h"

#include <stdlib.h>

#include "clocks/choice.h"
#include "clocks/guardian.h"
#include "clocks/holds.h"
#include "clocks/neighbours.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"
#include "sampling/context.h"

#define MOST_HERTZ 1e11

struct gpugauge_lock {
    struct gpugauge_context *context;
    int guardian;
    struct holds simulated; /* A simulation ends with its process, and needs no guardian. */
    size_t count;
    struct gpugauge_locked_gpu gpus[];
};

static int to_megahertz(double hertz, uint32_t *mhz)
{
    bool in_range = hertz >= 0 && hertz <= MOST_HERTZ;

    *mhz = in_range ? (uint32_t)(hertz / MEGAHERTZ + 0.5) : 0;
    if (in_range && (hertz == 0 || (*mhz > 0 && __builtin_fabs(*mhz * MEGAHERTZ - hertz) < 1)))
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_ARGUMENT,
                "a clock is a whole number of megahertz, given in hertz: 1410e6 for 1410 MHz");
}

static int lock_simulation(struct holds *holds, const struct device_list *gpus, uint32_t mhz,
                           struct reply *reply)
{
    int status = holds_prepare(holds, gpus, mhz, 0);

    if (!status)
        status = holds_apply(holds);
    for (size_t i = 0; !status && i < holds->count; i++)
        reply->methods[i] = METHOD_SIMULATED;
    if (status)
        holds_undo(holds, NEVER);
    return status;
}

static int lock_gpus(struct gpugauge_context *context, const struct device_list *gpus, uint32_t mhz,
                     struct gpugauge_lock **out)
{
    struct gpugauge_lock *lock = calloc(1, sizeof(*lock) + gpus->count * sizeof(lock->gpus[0]));
    struct reply reply = { 0 };

    if (!lock)
        return fail_no_memory();
    lock->guardian = -1;

    int status = context->is_hardware ? guardian_start(gpus, mhz, &lock->guardian, &reply)
                                      : lock_simulation(&lock->simulated, gpus, mhz, &reply);

    if (status) {
        file_close(&lock->guardian);
        free(lock);
        return status;
    }
    for (; lock->count < gpus->count; lock->count++) {
        uint32_t method = reply.methods[lock->count];

        lock->gpus[lock->count] = (struct gpugauge_locked_gpu){
            .device = gpus->items[lock->count],
            .method = clock_method_name(method),
            .hertz = clock_to_hertz(mhz),
            .ceiling = method == METHOD_DETERMINISM || method == METHOD_RANGE,
        };
    }
    lock->context = context_retain(context);
    *out = lock;
    return GPUGAUGE_OK;
}

int lock_acquire(struct gpugauge_context *context, const char *devices, double hertz,
                 bool we_may_compute, struct gpugauge_lock **out)
{
    struct device_list gpus = { 0 };
    uint32_t mhz = 0;
    int status = choice_check_writable(context);

    if (!status)
        status = to_megahertz(hertz, &mhz);
    if (!status)
        status = choice_list_own_gpus(context, devices, &gpus);
    if (!status && gpus.count > LOCK_MOST_GPUS)
        status = fail(GPUGAUGE_E_ARGUMENT, "one lock takes %d GPUs at most", LOCK_MOST_GPUS);
    if (!status)
        status = neighbours_check(devices, &gpus, we_may_compute);
    if (!status)
        status = lock_gpus(context, &gpus, mhz, out);
    device_list_clear(&gpus);
    return status;
}

int gpugauge_lock_acquire(struct gpugauge_context *context, const char *devices, double hertz,
                          struct gpugauge_lock **out)
{
    return lock_acquire(context, devices, hertz, true, out);
}

const struct gpugauge_locked_gpu *gpugauge_lock_get(const struct gpugauge_lock *lock, size_t index)
{
    return index < lock->count ? &lock->gpus[index] : NULL;
}

int gpugauge_lock_check(struct gpugauge_lock *lock)
{
    bool gone;
    int status = context_check_process(lock->context);

    if (status)
        return status;
    return lock->guardian < 0 ? holds_check(&lock->simulated)
                              : guardian_ask(lock->guardian, REQUEST_CHECK, &gone);
}

/* A guardian that was killed has left its journals. A GPU that is held again was undone first. */
static int take_over(const struct gpugauge_lock *lock)
{
    char cause[ERROR_MESSAGE_SIZE];
    int status = GPUGAUGE_OK;

    for (size_t i = lock->count; i > 0; i--) {
        enum gpugauge_unlock_outcome outcome;
        int own = gpugauge_clocks_unlock(lock->gpus[i - 1].device, false, &outcome);

        if (own && own != GPUGAUGE_E_BUSY) {
            status = own;
            text_copy(cause, sizeof(cause), gpugauge_error_message());
        }
    }
    return status ? fail(status, "%s", cause) : GPUGAUGE_OK;
}

static int release(struct gpugauge_lock *lock)
{
    bool gone = false;
    int status = lock->guardian < 0 ? holds_undo(&lock->simulated, NEVER)
                                    : guardian_ask(lock->guardian, REQUEST_RELEASE, &gone);

    if (gone)
        status = take_over(lock);
    context_release(lock->context);
    return status;
}

int gpugauge_lock_release(struct gpugauge_lock *lock)
{
    if (!lock)
        return GPUGAUGE_OK;

    int status = fork_guard_in_child(&lock->context->fork_guard) ? GPUGAUGE_OK : release(lock);

    file_close(&lock->guardian);
    free(lock);
    return status;
}

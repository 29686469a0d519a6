#include "sampling/plan.h"

#include <stdlib.h>

#include "sampling/context.h"

uint32_t plan_get_series(struct binding *binding)
{
    uint32_t none = 0;

    if (binding->series == 0)
        atomic_compare_exchange_strong(&binding->series, &none,
                                       ++binding->device->context->last_series);
    return binding->series;
}

/* What a driver's answer comes to, once a refusal has no channels and no channels are a refusal. */
static int check_answer(struct binding *binding, int status)
{
    if (status)
        binding_clear(binding);
    return !status && binding->count == 0 ? GPUGAUGE_E_UNSUPPORTED : status;
}

static int ask_drivers(struct gpugauge_device *device, struct binding *binding)
{
    const struct gpugauge_context *context = device->context;

    if (!(catalogue[binding->metric].device_kinds & (1U << device->kind)))
        return GPUGAUGE_E_UNSUPPORTED;

    int status = check_answer(binding, device->ops->bind(device, binding));

    for (size_t i = 0; status == GPUGAUGE_E_UNSUPPORTED && i < context->driver_count; i++) {
        const struct loaded_driver *other = &context->drivers[i];

        if (other->ops->supplement)
            status = check_answer(binding, other->ops->supplement(other->state, device, binding));
    }
    return status;
}

static int settle(struct gpugauge_device *device, struct binding *binding)
{
    unsigned mark = shortage_mark();
    int status = ask_drivers(device, binding);

    if (shortage_since(mark))
        status = check_answer(binding, GPUGAUGE_E_INVALID);
    if (status && status != GPUGAUGE_E_UNSUPPORTED)
        return status <= GPUGAUGE_E_PENDING ? status : GPUGAUGE_E_INVALID;
    for (size_t i = 0; i < binding->count; i++) {
        struct gpugauge_reading *reading = &binding->channels[i]->reading;

        reading->series =
            reading->instance ? ++device->context->last_series : plan_get_series(binding);
    }
    binding->settled = true;
    return GPUGAUGE_OK;
}

int plan_bind(struct gpugauge_device *device, enum metric_id metric)
{
    struct binding *binding = &device->bindings[metric];
    pthread_mutex_t *lock = &device_physical(device)->lane_locks[LANE_FAST];

    if (binding->settled)
        return GPUGAUGE_OK;
    pthread_mutex_lock(lock);

    int status = binding->settled ? GPUGAUGE_OK : settle(device, binding);

    pthread_mutex_unlock(lock);
    return status;
}

static struct batch *find_batch(struct plan *plan, struct gpugauge_device *device,
                                struct source *source)
{
    for (size_t i = plan->count; i > 0 && plan->batches[i - 1].device == device; i--) {
        if (plan->batches[i - 1].source == source)
            return &plan->batches[i - 1];
    }
    if (ARRAY_RESERVE(plan->batches, plan->capacity, plan->count + 1))
        return NULL;
    plan->batches[plan->count] = (struct batch){ .device = device, .source = source };
    return &plan->batches[plan->count++];
}

/* Take back the channels of the binding that was being added. */
static void take_back(struct plan *plan, const struct binding *binding)
{
    for (size_t i = 0; i < plan->count; i++) {
        struct batch *batch = &plan->batches[i];

        while (batch->device == binding->device && batch->count > 0 &&
               batch->channels[batch->count - 1]->reading.metric->id == binding->metric)
            batch->count--;
    }
}

int plan_add(struct plan *plan, const struct binding *binding)
{
    for (size_t i = 0; i < binding->count; i++) {
        struct batch *batch = find_batch(plan, binding->device, binding->channels[i]->source);

        if (!batch || ARRAY_RESERVE(batch->channels, batch->capacity, batch->count + 1)) {
            take_back(plan, binding);
            return GPUGAUGE_E_SYSTEM;
        }
        batch->channels[batch->count++] = binding->channels[i];
        batch->is_of_events = catalogue[binding->metric].kind == GPUGAUGE_METRIC_EVENT;
    }
    return GPUGAUGE_OK;
}

void plan_clear(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->batches[i].channels);
    free(plan->batches);
    *plan = (struct plan){ 0 };
}

struct gpugauge_reading plan_absent_reading(struct binding *binding, int status, int64_t now)
{
    struct gpugauge_reading reading = { .device = binding->device,
                                        .metric = &catalogue[binding->metric],
                                        .time_ns = now,
                                        .series = plan_get_series(binding) };

    reading_fail(&reading, status);
    return reading;
}

struct gpugauge_reading plan_unread_reading(const struct channel *channel, int status, int64_t now)
{
    /* Only the fields that never change: a worker may be writing the others. */
    struct gpugauge_reading reading = { .device = channel->reading.device,
                                        .metric = channel->reading.metric,
                                        .instance = channel->reading.instance,
                                        .series = channel->reading.series,
                                        .time_ns = now };

    reading_fail(&reading, status);
    return reading;
}

pthread_mutex_t *batch_get_lock(const struct batch *batch)
{
    return &device_physical(batch->device)->lane_locks[batch->source->lane];
}

int64_t batch_read(const struct batch *batch, int64_t now)
{
    struct channel *const *channels = batch->channels;
    size_t count = batch->count;

    for (size_t i = 0; i < count; i++) {
        channels[i]->reading.status = GPUGAUGE_E_INVALID;
        channels[i]->reading.time_ns = 0;
    }

    unsigned mark = shortage_mark();
    int status = batch->source->read(batch->source, now, channels, count);
    int64_t answered = gpugauge_now();

    if (shortage_since(mark) && !batch->is_of_events) /* An event comes only once. */
        status = GPUGAUGE_E_INVALID;
    for (size_t i = 0; i < count; i++) {
        struct gpugauge_reading *reading = &channels[i]->reading;
        int absence = status ? status : reading->status;

        if (absence)
            reading_fail(reading, absence <= GPUGAUGE_E_PENDING ? absence : GPUGAUGE_E_INVALID);
        if (reading->time_ns == 0)
            reading->time_ns = answered;
        channels[i]->polled_ns = now;
    }
    return answered;
}

#include "drivers/dcgm/client.h"

#include <stdlib.h>
#include <string.h>

#include "drivers/dcgm/subscription.h"
#include "os/error.h"
#include "os/task.h"
#include "os/text.h"
#include "os/thread.h"

#define PATIENCE (500 * MILLISECOND)

/* An engine takes seconds to start, or to load its profiling module. */
#define PATIENCE_AT_START (15 * SECOND)

/* One source, and what passes between its reads and the client's thread. */
struct order {
    struct source source;
    struct client *client;
    const struct gpugauge_device *device; /* Only compared: the thread may outlive it. */
    struct order *next;

    /* Under the client's lock. */
    struct field_list fields; /* All that were ever wanted, with their latest answers. */
    uint64_t requests;
    uint64_t answered;
    int64_t first_request_ns;

    /* The thread's. Of a GPU's orders, all use the first one's subscription. */
    struct subscriber subscriber;
    struct subscription subscription;
};

struct client {
    pthread_mutex_t lock;
    pthread_cond_t requested;
    pthread_cond_t answered;
    struct order *orders; /* Only ever grows, at its head. */
    struct task *task;
    int64_t busy_since_ns; /* NEVER while the thread is between orders. */
    bool stopping;

    /* The thread's. */
    struct engine engine;
    struct dcgm_value buffer[MOST_FIELDS];
};

struct client *client_new(const struct flavour *flavour, const struct machine *machine)
{
    struct client *client = calloc(1, sizeof(*client));

    if (!client || engine_init(&client->engine, flavour, machine)) {
        free(client);
        (void)fail_no_memory();
        return NULL;
    }
    pthread_mutex_init(&client->lock, NULL);
    condition_init(&client->requested);
    condition_init(&client->answered);
    client->busy_since_ns = NEVER;
    return client;
}

static void client_free(void *argument)
{
    struct client *client = argument;

    while (client->orders) {
        struct order *order = client->orders;

        client->orders = order->next;
        free(order);
    }
    engine_clear(&client->engine);
    pthread_cond_destroy(&client->answered);
    pthread_cond_destroy(&client->requested);
    pthread_mutex_destroy(&client->lock);
    free(client);
}

void client_close(struct client *client)
{
    if (!client)
        return;
    pthread_mutex_lock(&client->lock);
    client->stopping = true;
    pthread_cond_signal(&client->requested);
    pthread_mutex_unlock(&client->lock);

    if (client->task && !task_wait(client->task, gpugauge_now() + PATIENCE)) {
        task_abandon(client->task, client_free);
        return;
    }
    if (client->task)
        task_finish(client->task);
    client_free(client);
}

/* With the lock held, which it lets go of while the engine works. */
static void fill(struct client *client, struct order *order)
{
    struct subscriber *subscriber = &order->subscriber;
    uint64_t request = order->requests;
    size_t count = order->fields.count;

    for (size_t i = 0; i < count; i++)
        field_list_get(&subscriber->fields, order->fields.items[i].id);
    client->busy_since_ns = gpugauge_now();
    pthread_mutex_unlock(&client->lock);
    subscriber_refresh(subscriber, &client->engine, client->buffer);
    pthread_mutex_lock(&client->lock);
    client->busy_since_ns = NEVER;
    for (size_t i = 0; i < count; i++)
        order->fields.items[i] = *field_list_get(&subscriber->fields, order->fields.items[i].id);
    order->answered = request;
    pthread_cond_broadcast(&client->answered);
}

static int serve(void *argument)
{
    struct client *client = argument;

    pthread_setname_np(pthread_self(), "gpugauge-dcgm");
    pthread_mutex_lock(&client->lock);
    while (!client->stopping) {
        bool idle = true;

        for (struct order *order = client->orders; order && !client->stopping;
             order = order->next) {
            if (order->answered < order->requests) {
                fill(client, order);
                idle = false;
            }
        }
        if (idle)
            condition_wait_until(&client->requested, &client->lock, NEVER);
    }
    pthread_mutex_unlock(&client->lock);

    for (struct order *order = client->orders; order; order = order->next)
        subscription_cancel(&order->subscription, &client->engine);
    engine_hang_up(&client->engine);
    return GPUGAUGE_OK;
}

/* With the lock held. Once the thread is stuck, nobody waits for it again. */
static int await_answer(struct client *client, struct order *order)
{
    int64_t now = gpugauge_now();
    uint64_t request = ++order->requests;

    if (request == 1)
        order->first_request_ns = now;
    if (!client->task && task_start(serve, client, &client->task))
        return GPUGAUGE_E_INVALID;
    pthread_cond_signal(&client->requested);
    while (order->answered < request &&
           condition_wait_until(&client->answered, &client->lock,
                                MIN(now, client->busy_since_ns) + PATIENCE))
        continue;
    if (order->answered == request)
        return GPUGAUGE_OK;
    return order->answered <= 1 && now - order->first_request_ns < PATIENCE_AT_START
               ? GPUGAUGE_E_PENDING
               : GPUGAUGE_E_TIMEOUT;
}

static int read_order(struct source *source, int64_t now, struct channel *const *channels,
                      size_t count)
{
    struct order *order = CONTAINER_OF(source, struct order, source);
    struct client *client = order->client;

    (void)now;
    pthread_mutex_lock(&client->lock);
    for (size_t i = 0; i < count; i++)
        field_list_get(&order->fields, (uint16_t)channels[i]->key);

    int status = await_answer(client, order);

    for (size_t i = 0; !status && i < count; i++) {
        const struct field *field = field_list_get(&order->fields, (uint16_t)channels[i]->key);

        if (field->status) {
            channel_fail(channels[i], field->status);
        } else {
            channel_set(channels[i], field->value);
            channels[i]->reading.time_ns = field->time_ns;
        }
    }
    pthread_mutex_unlock(&client->lock);
    return status;
}

/* With the lock held. */
static struct order *get_order(struct client *client, const struct gpugauge_device *device,
                               bool of_profiling)
{
    const char *gpu_uuid = device_physical(device)->uuid;
    struct subscription *shared = NULL;
    struct order *order;

    for (order = client->orders; order; order = order->next) {
        if (order->subscription.of_profiling != of_profiling)
            continue;
        if (order->device == device)
            return order;
        if (strcmp(order->subscription.gpu_uuid, gpu_uuid) == 0)
            shared = order->subscriber.subscription;
    }
    if (!(order = calloc(1, sizeof(*order))))
        return NULL;
    order->source = (struct source){ "dcgm", of_profiling ? PROFILING_PERIOD : SENSOR_PERIOD,
                                     LANE_SLOW, read_order };
    order->client = client;
    order->device = device;
    order->subscription.of_profiling = of_profiling;
    text_copy(order->subscription.gpu_uuid, UUID_SIZE, gpu_uuid);
    order->subscriber.subscription = shared ? shared : &order->subscription;
    text_copy(order->subscriber.uuid, UUID_SIZE, device->uuid);
    order->next = client->orders;
    client->orders = order;
    return order;
}

int client_bind(struct client *client, struct binding *binding, const char *instance,
                uint16_t field)
{
    pthread_mutex_lock(&client->lock);

    struct order *order = get_order(client, binding->device, field_is_profiling(field));

    pthread_mutex_unlock(&client->lock);
    if (!order)
        return fail_no_memory();
    return binding_add(binding, &order->source, instance, NULL, field) ? GPUGAUGE_OK
                                                                       : GPUGAUGE_E_SYSTEM;
}

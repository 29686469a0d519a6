#include "drivers/dcgm/subscription.h"

#include <string.h>
#include <unistd.h>

#include "drivers/false_zeros.h"
#include "model/channel.h"
#include "os/text.h"

#define RETRY_PAUSE SECOND
#define RETRY_WHILE_REFUSED (10 * SECOND)
#define REARM_PAUSE (3 * SECOND)

struct field *field_list_get(struct field_list *list, uint16_t id)
{
    size_t i = 0;

    while (i < list->count && list->items[i].id != id)
        i++;
    if (i == list->count)
        list->items[list->count++] = (struct field){ .id = id, .status = GPUGAUGE_E_PENDING };
    return &list->items[i];
}

static unsigned list_watched(const struct field_list *fields, uint16_t ids[MOST_FIELDS])
{
    unsigned count = 0;

    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i].is_watched)
            ids[count++] = fields->items[i].id;
    }
    return count;
}

/* ---- Choosing what to watch ------------------------------------------------------------------ */

/* Watch the wanted fields among `ids`. True if that adds any. */
static bool watch_among(struct field_list *fields, const uint16_t *ids, size_t count)
{
    bool added = false;

    for (struct field *field = fields->items; field < fields->items + fields->count; field++) {
        for (size_t i = 0; !field->is_watched && i < count; i++) {
            if (field->id == ids[i])
                added = field->is_watched = true;
        }
    }
    return added;
}

/* Groups that take turns each need a whole period, or the engine gives zeros for them. */
static int64_t watch_groups(struct field_list *fields, const struct dcgm_metric_groups *list)
{
    uint16_t majors[ARRAY_LEN(list->groups)];
    size_t used = 0;
    int64_t most_turns = 1;

    for (size_t i = 0; i < MIN(list->count, ARRAY_LEN(list->groups)); i++) {
        const struct dcgm_metric_group *group = &list->groups[i];
        int64_t turns = 0;

        if (!watch_among(fields, group->fields, MIN(group->field_count, ARRAY_LEN(group->fields))))
            continue;
        majors[used++] = group->major;
        for (size_t k = 0; k < used; k++)
            turns += majors[k] == group->major;
        most_turns = MAX(most_turns, turns);
    }
    return most_turns * PROFILING_PERIOD;
}

/* One field that the GPU lacks would fail the whole watch. */
static int choose_fields(struct subscription *subscription, struct engine *engine)
{
    struct field_list *fields = &subscription->wanted;
    struct dcgm_metric_groups list = { DCGM_VERSION(list, 3) };
    struct dcgm_entity gpu;

    for (size_t i = 0; i < fields->count; i++)
        fields->items[i].is_watched = !field_is_profiling(fields->items[i].id);
    subscription->period_ns = subscription->of_profiling ? PROFILING_PERIOD : SENSOR_PERIOD;
    if (!subscription->of_profiling)
        return GPUGAUGE_OK;
    if (engine->flavour->profiling_fields) {
        for (const uint16_t *id = engine->flavour->profiling_fields; *id; id++)
            watch_among(fields, id, 1);
        return GPUGAUGE_OK;
    }

    int status = engine_find(engine, subscription->gpu_uuid, &gpu);

    if (status)
        return status;
    list.gpu = gpu.id;
    status = engine_check(engine, DCGM_TRY(engine->api.get_metric_groups, engine->handle, &list));
    if (!status)
        subscription->period_ns = watch_groups(fields, &list);
    return !status && list.count == 0 ? GPUGAUGE_E_UNSUPPORTED : status;
}

/* ---- Watching -------------------------------------------------------------------------------- */

void subscription_cancel(struct subscription *subscription, struct engine *engine)
{
    const struct dcgm_functions *api = &engine->api;
    bool alive = engine->connected && subscription->connection == engine->connections;

    if (alive && subscription->is_armed && api->unwatch)
        api->unwatch(engine->handle, subscription->group, subscription->field_group);
    if (alive && subscription->has_field_group)
        api->destroy_field_group(engine->handle, subscription->field_group);
    if (alive && subscription->has_group)
        api->destroy_group(engine->handle, subscription->group);
    subscription->is_armed = subscription->has_field_group = subscription->has_group = false;
}

/* An instance that has gone costs only itself. */
static int fill_group(struct subscription *subscription, struct engine *engine)
{
    const struct dcgm_functions *api = &engine->api;
    int result = DCGM_E_NOT_SUPPORTED;
    bool any = false;

    for (struct subscriber *each = subscription->subscribers; each; each = each->next) {
        const struct dcgm_entity *entity = &each->entity;

        each->is_in_group = false;
        if (engine_find(engine, each->uuid, &each->entity))
            continue;
        result = entity->group == DCGM_ENTITY_GPU
                     ? api->add_gpu(engine->handle, subscription->group, entity->id)
                     : DCGM_TRY(api->add_entity, engine->handle, subscription->group, entity->group,
                                entity->id);
        each->is_in_group = !result;
        any = any || !result;
    }
    return any ? DCGM_OK : result;
}

static int start_watch(struct subscription *subscription, struct engine *engine)
{
    const struct dcgm_functions *api = &engine->api;
    uint16_t ids[MOST_FIELDS];
    unsigned count = list_watched(&subscription->wanted, ids);
    char name[64];

    /* Unique in the engine, which may serve several containers that each have this pid. */
    text_format(name, sizeof(name), "gpugauge-%d-%llx", (int)getpid(),
                (unsigned long long)gpugauge_now());
    if (count == 0)
        return DCGM_E_NOT_SUPPORTED;

    int result = api->create_group(engine->handle, DCGM_GROUP_OF_NONE, name, &subscription->group);

    if (result)
        return result;
    subscription->has_group = true;
    result = fill_group(subscription, engine);
    if (result || (result = api->create_field_group(engine->handle, (int)count, ids, name,
                                                    &subscription->field_group)))
        return result;
    subscription->has_field_group = true;

    /* DCGM 3 keeps the shortest history that any client asks for, so ours is not the least. */
    result = api->watch(engine->handle, subscription->group, subscription->field_group,
                        subscription->period_ns / 1000, 60, 0);
    subscription->is_armed = !result;
    return result || subscription->of_profiling ? result : api->update(engine->handle, 1);
}

static void arm(struct subscription *subscription, struct engine *engine)
{
    subscription_cancel(subscription, engine);
    subscription->connection = engine->connections;
    subscription->has_grown = false;

    int status = choose_fields(subscription, engine);

    if (!status)
        status = engine_check(engine, start_watch(subscription, engine));
    if (status)
        subscription_cancel(subscription, engine);
    subscription->failure = status;
    subscription->armed_ns = gpugauge_now();
}

static void enrol(struct subscriber *subscriber)
{
    struct subscription *subscription = subscriber->subscription;
    size_t known = subscription->wanted.count;

    for (size_t i = 0; i < subscriber->fields.count; i++)
        field_list_get(&subscription->wanted, subscriber->fields.items[i].id);
    subscription->has_grown |= subscription->wanted.count > known || !subscriber->is_enrolled;
    if (subscriber->is_enrolled)
        return;
    subscriber->is_enrolled = true;
    subscriber->next = subscription->subscribers;
    subscription->subscribers = subscriber;
}

static bool must_arm(const struct subscriber *subscriber, const struct engine *engine)
{
    const struct subscription *subscription = subscriber->subscription;
    int64_t age = gpugauge_now() - subscription->armed_ns;

    if (subscription->connection != engine->connections || subscription->has_grown)
        return true;
    if (subscription->is_armed) /* Arming anew costs the others a sample. */
        return !subscriber->is_in_group && age >= RETRY_WHILE_REFUSED;
    return age >= (status_is_refusal(subscription->failure) ? RETRY_WHILE_REFUSED : RETRY_PAUSE);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static int fetch(struct subscriber *subscriber, struct engine *engine, struct dcgm_value *answers)
{
    struct field_list *fields = &subscriber->fields;
    uint16_t ids[MOST_FIELDS];

    for (struct field *field = fields->items; field < fields->items + fields->count; field++)
        field->is_watched =
            field_list_get(&subscriber->subscription->wanted, field->id)->is_watched;

    unsigned count = list_watched(fields, ids);

    if (count == 0)
        return GPUGAUGE_E_UNSUPPORTED;
    for (size_t i = 0; i < count; i++)
        memset(&answers[i], 0, offsetof(struct dcgm_value, content));

    int result = engine_get_values(engine, subscriber->entity, ids, count, answers);

    for (size_t i = 0; !result && i < count; i++)
        field_update(field_list_get(fields, ids[i]), &answers[i],
                     engine_check(engine, answers[i].result));
    return engine_check(engine, result);
}

/*
 * The engine gives its latest sample however old that is. True if it has stopped taking any.
 * A new profiling watch starts with a sample of no length, which is no measurement either.
 */
static bool judge_ages(struct subscription *subscription, struct field_list *fields, int64_t now)
{
    int64_t patience = SECOND + 2 * subscription->period_ns;
    bool starting = now - subscription->armed_ns < patience;
    int64_t oldest = now - patience;
    bool any_stale = false;

    if (subscription->of_profiling)
        oldest = MAX(oldest, subscription->armed_ns + subscription->period_ns / 2);
    for (struct field *field = fields->items; field < fields->items + fields->count; field++) {
        bool fresh = field->unix_us > 0 && field->time_ns >= oldest;

        if (!field->is_watched)
            field->status = GPUGAUGE_E_UNSUPPORTED;
        if (field->status && field->status != GPUGAUGE_E_PENDING)
            continue;
        if (field->status || !fresh)
            field->status = starting ? GPUGAUGE_E_PENDING : GPUGAUGE_E_INVALID;
        if (field->id != DCGM_FIELD_UTILIZATION) { /* Another part of the engine samples that. */
            subscription->sampled_ns = MAX(subscription->sampled_ns, field->time_ns);
            any_stale = any_stale || !fresh;
        }
    }
    return any_stale && subscription->sampled_ns < oldest && !starting;
}

/* True, and voids the fields, if they are false zeros. */
static bool judge_zeros(struct subscriber *subscriber, uint16_t witness_id, int64_t now)
{
    struct field_list *fields = &subscriber->fields;
    const struct field *witness = field_list_get(fields, witness_id);
    const struct field *utilization = field_list_get(fields, DCGM_FIELD_UTILIZATION);
    bool all_zero = true;

    if (witness->status)
        return false;
    for (struct field *field = fields->items; field < fields->items + fields->count; field++)
        all_zero = all_zero && (field == utilization || field->status || field->value == 0);

    bool is_busy = !utilization->status && utilization->value >= FALSE_ZERO_BUSY_PERCENT;

    if (!zeros_are_false(&subscriber->zero_since_ns, all_zero && is_busy, now))
        return false;
    for (struct field *field = fields->items; field < fields->items + fields->count; field++)
        field->status = field->status ? field->status : GPUGAUGE_E_INVALID;
    return true;
}

static int update(struct subscriber *subscriber, struct engine *engine, struct dcgm_value *buffer)
{
    struct dcgm_entity entity;
    int status = engine_connect(engine);

    if (status || (status = engine_find(engine, subscriber->uuid, &entity)))
        return status;
    enrol(subscriber);
    if (must_arm(subscriber, engine))
        arm(subscriber->subscription, engine);
    if (subscriber->subscription->failure)
        return subscriber->subscription->failure;
    if (!subscriber->is_in_group)
        return GPUGAUGE_E_INVALID;
    status = fetch(subscriber, engine, buffer);

    /* After the fetch, so that no change of MIG can fall between the check and the values. */
    if (!engine->connected || engine_confirm(engine, subscriber->uuid, subscriber->entity))
        return status;
    if (!engine->connected || engine_list(engine))
        return GPUGAUGE_E_INVALID;
    arm(subscriber->subscription, engine); /* Which also disowns the samples from before. */
    return GPUGAUGE_E_PENDING;
}

void subscriber_refresh(struct subscriber *subscriber, struct engine *engine,
                        struct dcgm_value *buffer)
{
    struct subscription *subscription = subscriber->subscription;
    struct field_list *fields = &subscriber->fields;
    uint16_t witness_id = engine->flavour->witness_field;
    bool checks_zeros =
        subscription->of_profiling && strcmp(subscriber->uuid, subscription->gpu_uuid) == 0;

    if (checks_zeros) {
        field_list_get(fields, witness_id);
        field_list_get(fields, DCGM_FIELD_UTILIZATION);
    }

    int status = update(subscriber, engine, buffer);
    int64_t now = gpugauge_now();

    for (size_t i = 0; status && i < fields->count; i++)
        fields->items[i].status = status;
    if (status)
        return;

    bool stopped = judge_ages(subscription, fields, now) ||
                   (checks_zeros && judge_zeros(subscriber, witness_id, now));

    if (stopped && now - subscription->armed_ns >= REARM_PAUSE) {
        subscription_cancel(subscription, engine); /* The next refresh arms it anew. */
        engine_list(engine);
    }
}

#include "recording/replay.h"

#include <string.h>

#include "os/clock.h"
#include "os/text.h"
#include "output/human.h"
#include "output/memory.h"
#include "procfs/procfs.h"
#include "recording/reel.h"
#include "recording/survey.h"
#include "recording/warning.h"
#include "sampling/context.h"
#include "sampling/options.h"

enum { MOST_BUSY_ENGINES = 1000 }; /* A process's ratio is summed over its engines. */

struct player {
    struct replay replay;
    struct source values[LANE_COUNT]; /* A slow one that hung leaves its device well. */
    struct source events;
    int64_t offset_ns; /* From gpugauge_now() to the recording's time. */
    bool is_discovered;

    pthread_mutex_t lock; /* Over the reel, which every device's worker winds. */
    struct reel reel;
};

static struct player *player_of(const struct gpugauge_device *device)
{
    return device->context->drivers[0].state;
}

/* Take the lock, and wind to the present. */
static struct reel *enter(struct player *player)
{
    struct reel *reel = &player->reel;

    pthread_mutex_lock(&player->lock);
    if (!player->replay.failed && reel_wind(reel, gpugauge_now() + player->offset_ns)) {
        warn_of_file(reel->recording.path, "%s", gpugauge_error_message());
        player->replay.failed = true;
    }
    return reel;
}

static int leave(struct player *player, int status)
{
    pthread_mutex_unlock(&player->lock);
    return player->replay.failed ? GPUGAUGE_E_INVALID : status;
}

static void answer(const struct player *player, struct channel *channel,
                   const struct gpugauge_reading *recorded)
{
    channel->reading.status = recorded->status;
    channel->reading.value = recorded->value;
    channel->reading.integer = recorded->integer;
    if (recorded->time_ns != 0)
        channel->reading.time_ns = recorded->time_ns - player->offset_ns;
}

static int read_values(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct player *player = player_of(channels[0]->reading.device);
    const struct reel *reel = enter(player);

    (void)source;
    (void)now;
    for (size_t i = 0; i < count; i++) {
        struct gpugauge_reading recorded = reel_get(reel, channels[i]->data);

        answer(player, channels[i], &recorded);
    }
    return leave(player, GPUGAUGE_OK);
}

/* A channel's key counts the reel's events that it has been through. */
static int read_events(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct player *player = CONTAINER_OF(source, struct player, events);
    const struct reel *reel = enter(player);

    (void)now;
    for (size_t i = 0; i < count; i++) {
        struct channel *channel = channels[i];
        const struct channel *recorded = channel->data;

        while (channel->key < reel->event_count &&
               reel->events[channel->key].series != recorded->reading.series)
            channel->key++;
        if (channel->key < reel->event_count)
            answer(player, channel, &reel->events[channel->key++]);
        else
            channel_fail(channel, GPUGAUGE_E_PENDING);
    }
    return leave(player, GPUGAUGE_OK);
}

/* A device that was watched and gave nothing at all, not even a refusal, hung throughout. */
static bool never_answered(const struct gpugauge_device *recorded)
{
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (recorded->bindings[id].count > 0)
            return false;
    }
    return !member_of(recorded)->is_bystander && recorded->kind != GPUGAUGE_DEVICE_NIC;
}

static int bind(struct gpugauge_device *device, struct binding *binding)
{
    struct player *player = player_of(device);
    const struct gpugauge_device *original = device->driver_data;
    const struct binding *recorded = &original->bindings[binding->metric];
    const struct gpugauge_metric *metric = &catalogue[binding->metric];
    struct source *source =
        metric->kind == GPUGAUGE_METRIC_EVENT
            ? &player->events
            : &player->values[metric->tier == TIER_SLOW ? LANE_SLOW : LANE_FAST];
    int absence = never_answered(original) ? GPUGAUGE_E_TIMEOUT : GPUGAUGE_E_UNSUPPORTED;

    enter(player);
    for (size_t i = 0; i < recorded->count; i++) {
        const struct channel *each = recorded->channels[i];

        if (metric->instance_label && !each->reading.instance) {
            absence = each->reading.status;
            continue;
        }

        struct channel *channel =
            must(binding_add(binding, source, each->reading.instance, each, 0));

        channel->wraps_at = each->wraps_at;
    }
    return leave(player, binding->count > 0 ? GPUGAUGE_OK : absence);
}

/* A database of its own, so that a slow query holds no reading up. Close it whatever the result. */
static sqlite3_stmt *ask(const struct gpugauge_device *device, struct database *database,
                         const char *sql)
{
    const struct reel *reel = &player_of(device)->reel;
    size_t number = 0;

    while (reel->recording.members[number]->device != device->driver_data)
        number++;
    recording_connect(&reel->recording, database);
    return DATABASE_QUERY(database, sql, SQL_INTEGER(number));
}

static int finish_asking(struct database *database, sqlite3_stmt *row)
{
    sqlite3_finalize(row);
    database_close(database);
    return database->status;
}

static int describe(struct gpugauge_device *device, struct gpugauge_attributes *attributes)
{
    struct database database;
    sqlite3_stmt *row =
        ask(device, &database, "SELECT key, value FROM attributes WHERE device = ?");

    while (database_step(&database, row))
        attributes_add(attributes, database_get_text(row, 0), "%s", database_get_text(row, 1));
    return finish_asking(&database, row);
}

/* The latest survey is up to here. The first may have come a moment after the first readings. */
static int64_t get_survey_time(const struct player *player)
{
    const struct recording *recording = &player->reel.recording;
    int64_t now = MIN(gpugauge_now() + player->offset_ns, recording->last_ns);

    return MAX(now, recording->first_ns + SECOND / 2) - recording->facts.unix_offset_ns;
}

static double get_amount(sqlite3_stmt *row, int column, double most)
{
    int type = sqlite3_column_type(row, column);
    double amount = sqlite3_column_double(row, column);

    return (type == SQLITE_INTEGER || type == SQLITE_FLOAT) && amount >= 0 && amount <= most
               ? amount
               : USAGE_UNKNOWN;
}

static int list_processes(struct gpugauge_device *device, struct usage_list *usages)
{
    int64_t until_ns = get_survey_time(player_of(device));
    struct database database;
    sqlite3_stmt *row = ask(device, &database,
                            "SELECT pid, memory_bytes, utilization_ratio "
                            "FROM usages WHERE device = ? AND time_ns = "
                            "(SELECT max(time_ns) FROM usages WHERE time_ns BETWEEN ? AND ?)");

    database_bind(&database, row, 2, SQL_INTEGER(until_ns - SURVEY_PERIOD - SECOND));
    database_bind(&database, row, 3, SQL_INTEGER(until_ns));
    while (database_step(&database, row)) {
        uint32_t pid = (uint32_t)database_get_integer(&database, row, 0, 0, UINT32_MAX);
        struct usage *usage = must(usage_list_get(usages, device, pid));

        usage->memory_bytes = (int64_t)get_amount(row, 1, catalogue[METRIC_MEMORY_USED].max);
        usage->utilization_ratio = get_amount(row, 2, MOST_BUSY_ENGINES);
    }
    return finish_asking(&database, row);
}

static void identify_process(const struct gpugauge_device *device, uint32_t pid,
                             struct identity *identity)
{
    struct database database;
    sqlite3_stmt *row = ask(device, &database,
                            "SELECT name, job FROM usages WHERE device = ? AND pid = ? AND "
                            "time_ns <= ? ORDER BY time_ns DESC LIMIT 1");

    database_bind(&database, row, 2, SQL_INTEGER(pid));
    database_bind(&database, row, 3, SQL_INTEGER(get_survey_time(player_of(device))));
    if (database_step(&database, row)) {
        text_copy(identity->name, sizeof(identity->name), database_get_text(row, 0));
        text_copy(identity->owner.slurm_job, sizeof(identity->owner.slurm_job),
                  database_get_text(row, 1));
    }
    finish_asking(&database, row);
}

static struct gpugauge_device *copy_device(struct gpugauge_device *original)
{
    static const struct device_ops ops = {
        .bind = bind,
        .describe = describe,
        .list_processes = list_processes,
        .identify_process = identify_process,
    };
    struct gpugauge_device *device = must(device_new(original->kind, &ops, original));

    /* All that a driver sets about a device comes before its operations. */
    memcpy(device, original, offsetof(struct gpugauge_device, ops));
    return device;
}

static int discover(void *state, struct device_list *found)
{
    struct player *player = state;
    const struct roster *roster = &player->reel.roster;
    size_t first = found->count;

    for (size_t i = 0; !player->is_discovered && i < roster->count; i++) {
        struct gpugauge_device *device = copy_device(roster->members[i]->device);

        if (device->parent)
            device->parent = found->items[first + member_of(device->parent)->number];
        must_succeed(device_list_add_new(found, device));
    }
    player->is_discovered = true;
    return GPUGAUGE_OK;
}

static void close_driver(void *state)
{
    struct player *player = state;

    reel_close(&player->reel);
    pthread_mutex_destroy(&player->lock);
    free(player);
}

static int open_driver(const struct machine *machine, void *path, void **state)
{
    struct player *player = must(calloc(1, sizeof(*player)));
    int status = reel_open(&player->reel, path);

    (void)machine;
    pthread_mutex_init(&player->lock, NULL);
    if (status) {
        close_driver(player);
        return fail(status, "%s: %s", (const char *)path, gpugauge_error_message());
    }
    for (enum lane lane = 0; lane < LANE_COUNT; lane++)
        player->values[lane] = (struct source){ "recording", MILLISECOND, lane, read_values };
    player->events = (struct source){ "events", MILLISECOND, LANE_FAST, read_events };
    *state = player;
    return GPUGAUGE_OK;
}

/* A watch at the recording's own period then looks between two samples, and meets each once. */
static int64_t get_half_period(const struct player *player)
{
    return MIN(player->reel.recording.facts.period_ns, 100 * MILLISECOND) / 2;
}

int replay_open(const char *path, struct gpugauge_options *options,
                struct gpugauge_context **context, const struct replay **out)
{
    static const struct driver driver = {
        .name = "replay", .open = open_driver, .discover = discover, .close = close_driver
    };

    options->driver = &driver;
    options->driver_argument = (void *)path;

    int status = gpugauge_context_open(options, context);

    if (status)
        return status;

    struct player *player = (*context)->drivers[0].state;
    const struct recording *recording = &player->reel.recording;

    player->offset_ns = player->reel.position_ns + get_half_period(player) - gpugauge_now();
    (*context)->unix_offset_ns = player->offset_ns;
    (*context)->simulated = recording->facts.simulated;
    human_set_host(recording->facts.host);
    text_format(player->replay.notice, sizeof(player->replay.notice),
                "Replay of %s, recorded on %s at %s.", path, recording->facts.host,
                human_utc_time(recording->first_ns).text);
    player->replay.end_ns = recording->last_ns + 2 * get_half_period(player) - player->offset_ns;
    *out = &player->replay;
    return GPUGAUGE_OK;
}

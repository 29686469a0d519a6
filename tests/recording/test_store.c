/* What goes into a recording comes out of it, bit for bit. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/sim/model.h"
#include "model/attributes.h"
#include "os/clock.h"
#include "os/text.h"
#include "recording/playback.h"
#include "recording/recorder.h"
#include "recording/schema.h"
#include "recording/store.h"
#include "support/check.h"
#include "support/scripted.h"

#define UNIX_OFFSET (1800000000 * SECOND)

enum { LINKS = 40, MOST_READINGS = 20000 };

struct fixture {
    char path[64];
    struct source source;
    struct gpugauge_device *gpu;
    uint32_t last_series;
    struct store store;

    struct recording recording;
    struct roster roster;
    struct gpugauge_reading written[MOST_READINGS];
    struct gpugauge_reading read[MOST_READINGS + PLAYBACK_BATCH];
    size_t written_count;
    size_t read_count;
};

static void make_empty_file(char path[64])
{
    text_copy(path, 64, "recording-XXXXXX");
    assert_int_equal(close(mkstemp(path)), 0);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof(*fixture));

    make_empty_file(fixture->path);
    fixture->source.period_ns = MILLISECOND;
    fixture->gpu = device_new(GPUGAUGE_DEVICE_GPU, NULL, NULL);
    text_copy(fixture->gpu->id, sizeof(fixture->gpu->id), "gpu0");
    return store_create(&fixture->store, fixture->path,
                        &(struct recording_facts){ .unix_offset_ns = UNIX_OFFSET }) ||
           store_begin(&fixture->store);
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    store_close(&fixture->store);
    roster_clear(&fixture->roster);
    recording_close(&fixture->recording);
    device_free(fixture->gpu);
    unlink(fixture->path);
    free(fixture);
    return 0;
}

static struct channel *add_channel(struct fixture *fixture, enum metric_id metric,
                                   const char *instance)
{
    struct binding *binding = &fixture->gpu->bindings[metric];
    struct channel *channel = binding_add(binding, &fixture->source, instance, NULL, 0);

    binding->settled = true;
    channel->reading.series = ++fixture->last_series;
    return channel;
}

static void note(struct fixture *fixture, const struct channel *channel, int64_t time_ns)
{
    assert_true(fixture->written_count < MOST_READINGS);
    fixture->written[fixture->written_count] = channel->reading;
    fixture->written[fixture->written_count++].time_ns = time_ns;
}

static void read_back(struct fixture *fixture)
{
    struct playback playback;
    size_t count;

    assert_ok(store_commit(&fixture->store));
    assert_ok(recording_open(&fixture->recording, fixture->path));
    assert_ok(playback_open(&playback, &fixture->recording, &fixture->roster));
    do {
        assert_ok(playback_read(&playback, &fixture->read[fixture->read_count], &count));
        fixture->read_count += count;
    } while (count > 0);
    playback_close(&playback);
}

static void check_round_trip(struct fixture *fixture)
{
    store_add_readings(&fixture->store, fixture->written, fixture->written_count);
    read_back(fixture);
    assert_int_equal(fixture->read_count, fixture->written_count);
    for (size_t i = 0; i < fixture->read_count; i++) {
        const struct gpugauge_reading *before = &fixture->written[i];
        const struct gpugauge_reading *after = &fixture->read[i];

        assert_ptr_equal(after->metric, before->metric);
        assert_string_equal(after->instance ? after->instance : "-",
                            before->instance ? before->instance : "-");
        assert_int_equal(after->time_ns, before->time_ns + UNIX_OFFSET);
        assert_int_equal(after->status, before->status);
        assert_int_equal(after->integer, before->integer);
        assert_true(before->status ? isnan(after->value) : after->value == before->value);
    }
}

/* Series start late, miss polls, fail, return to their first values, and outnumber a row's cells.
 */
static void any_mix_of_readings_returns_exactly_and_in_order(void **state)
{
    struct fixture *fixture = *state;
    struct channel *channels[LINKS + 1] = { add_channel(fixture, METRIC_POWER, NULL) };
    uint64_t draw = 0;

    for (size_t i = 1; i <= LINKS; i++) {
        char link[8];

        text_format(link, sizeof(link), "%zu", i);
        channels[i] = add_channel(fixture, METRIC_LINK_TRANSMIT, link);
    }
    for (size_t poll = 0; poll < 400; poll++) {
        for (size_t i = 0; i <= MIN(poll, LINKS); i++) {
            double chance = sim_random(1, draw++);

            if (chance < 0.1)
                channel_fail(channels[i], GPUGAUGE_E_UNSUPPORTED + (int)(chance * 70));
            else if (i == 0)
                channel_set(channels[i], chance < 0.5 ? 300 : 700 * chance);
            else
                channel_set_integer(channels[i], (UINT64_C(1) << 62) + (chance < 0.6 ? 1 : poll));
            if (chance < 0.99)
                note(fixture, channels[i], SECOND + (int64_t)poll * MILLISECOND);
        }
    }
    check_round_trip(fixture);
}

static void two_events_of_one_instant_are_both_kept(void **state)
{
    struct fixture *fixture = *state;
    struct channel *xid = add_channel(fixture, METRIC_XID_EVENT, NULL);

    channel_set_integer(xid, 13);
    note(fixture, xid, SECOND);
    note(fixture, xid, SECOND);
    check_round_trip(fixture);
}

static void sensors_and_a_counter_width_that_is_learnt_late_are_kept(void **state)
{
    struct fixture *fixture = *state;
    struct gpugauge_device *gpu = fixture->gpu;
    struct gpugauge_reading unbound = { gpu, &catalogue[METRIC_ENERGY], .time_ns = SECOND,
                                        .status = GPUGAUGE_E_LOST, .series = 1 };

    gpu->power_timing = (struct sensor_timing){ 1, 2, 3 };
    gpu->energy_timing = (struct sensor_timing){ 4, 0, 6 };
    text_copy(gpu->power_domain, sizeof(gpu->power_domain), "board 7");
    store_add_readings(&fixture->store, &unbound, 1);

    struct channel *energy = add_channel(fixture, METRIC_ENERGY, NULL);

    energy->wraps_at = 65536.5;
    channel_set(energy, 12);
    note(fixture, energy, 2 * SECOND);
    store_add_readings(&fixture->store, fixture->written, 1);
    read_back(fixture);

    const struct gpugauge_device *copy = fixture->read[1].device;

    assert_memory_equal(&copy->power_timing, &gpu->power_timing, sizeof(gpu->power_timing));
    assert_memory_equal(&copy->energy_timing, &gpu->energy_timing, sizeof(gpu->energy_timing));
    assert_string_equal(copy->power_domain, "board 7");
    assert_true(reading_find_channel(&fixture->read[1])->wraps_at == 65536.5);
}

static void another_users_process_has_no_name_and_no_job(void **state)
{
    struct fixture *fixture = *state;
    struct database *database = &fixture->store.database;
    struct gpugauge_process process = { fixture->gpu,   .pid = 1,         .uid = getuid() + 1,
                                        .user = "them", .name = "secret", .slurm_job = "77" };

    store_add_process(&fixture->store, SECOND, &process);
    process.uid = getuid();
    process.name = "ours";
    store_add_process(&fixture->store, SECOND, &process);

    sqlite3_stmt *row = database_prepare(
        database, "SELECT count(*), group_concat(name), group_concat(job) FROM usages");

    assert_true(database_step(database, row));
    assert_int_equal(sqlite3_column_int(row, 0), 2);
    assert_string_equal(database_get_text(row, 1), "ours");
    assert_string_equal(database_get_text(row, 2), "77");
    sqlite3_finalize(row);
}

static int64_t ask_for_number(struct database *database, const char *sql)
{
    sqlite3_stmt *row = database_prepare(database, sql);

    assert_true(database_step(database, row));

    int64_t number = sqlite3_column_int64(row, 0);

    sqlite3_finalize(row);
    return number;
}

static void series_that_have_used_the_layouts_up_lose_no_reading(void **state)
{
    struct fixture *fixture = *state;
    struct channel *channels[] = { add_channel(fixture, METRIC_POWER, NULL),
                                   add_channel(fixture, METRIC_ENERGY, NULL),
                                   add_channel(fixture, METRIC_TEMPERATURE, NULL) };

    fixture->store.layout_rows = SCHEMA_MOST_LAYOUT_ROWS - SCHEMA_MOST_SERIES - 2;
    for (unsigned poll = 0; poll < 16; poll++) {
        for (size_t i = 0; i < ARRAY_LEN(channels); i++) {
            channel_set(channels[i], poll);
            if ((poll + 3) >> i & 1)
                note(fixture, channels[i], SECOND + poll);
        }
    }
    check_round_trip(fixture);

    /* The first pair, and then each by itself. */
    assert_int_equal(ask_for_number(&fixture->store.database, "SELECT count(*) FROM layouts"), 5);
}

static void the_last_row_of_drops_stands_for_all_that_follow(void **state)
{
    struct fixture *fixture = *state;
    struct recorded_drop drops[] = { { 1, 2, 10 }, { 3, 4, 20 }, { 5, 6, 30 }, { 7, 8, 40 } };
    const struct recorded_drop last = { UNIX_OFFSET + 3, UNIX_OFFSET + 8, 90 };

    fixture->store.drop_count = SCHEMA_MOST_DROPS - 2;
    store_add_annotations(&fixture->store,
                          &(struct annotations){ .drops = drops, .drop_count = 4 });
    note(fixture, add_channel(fixture, METRIC_POWER, NULL), SECOND);
    check_round_trip(fixture);
    assert_int_equal(fixture->recording.annotations.drop_count, 2);
    assert_memory_equal(&fixture->recording.annotations.drops[1], &last, sizeof(last));
}

static void add_last_series(struct fixture *fixture)
{
    struct gpugauge_reading reading = fixture->written[0];

    reading.series = SCHEMA_MOST_SERIES;
    store_add_readings(&fixture->store, &reading, 1);
}

static void add_last_device(struct fixture *fixture)
{
    struct gpugauge_device *nic = device_new(GPUGAUGE_DEVICE_NIC, NULL, NULL);
    struct device_list *devices = &fixture->store.devices;

    text_copy(nic->id, sizeof(nic->id), "mlx5_0");
    assert_ok(ARRAY_RESERVE(devices->items, devices->capacity, SCHEMA_MOST_DEVICES));
    devices->count = SCHEMA_MOST_DEVICES;
    store_number_device(&fixture->store, nic);
    device_free(nic);
}

static void add_last_attribute(struct fixture *fixture)
{
    struct attribute item = { (char[]){ "key" } };

    DATABASE_RUN(&fixture->store.database,
                 "INSERT INTO attributes (rowid, device, key) VALUES (?, 0, 'a')",
                 SQL_INTEGER(SCHEMA_MOST_ATTRIBUTES));
    store_add_attributes(&fixture->store, fixture->gpu,
                         &(struct gpugauge_attributes){ .items = &item, .count = 1 });
}

static void add_region(struct fixture *fixture, struct recorded_region region)
{
    store_add_annotations(&fixture->store,
                          &(struct annotations){ .regions = &region, .region_count = 1 });
}

static void add_last_region(struct fixture *fixture)
{
    add_region(fixture, (struct recorded_region){ SCHEMA_MOST_SPANS });
}

static void add_last_reason(struct fixture *fixture)
{
    struct recorded_reason reason = { .reason = { .code = "a" } };

    DATABASE_RUN(&fixture->store.database,
                 "INSERT INTO reasons (rowid, span, code, effect) VALUES (?, 0, 'a', 'note')",
                 SQL_INTEGER(SCHEMA_MOST_REASONS));
    store_add_annotations(&fixture->store,
                          &(struct annotations){ .reasons = &reason, .reason_count = 1 });
}

static void add_long_text(struct fixture *fixture)
{
    static char name[SCHEMA_LONGEST_TEXT + 2];

    add_region(fixture, (struct recorded_region){ .name = memset(name, 'a', sizeof(name) - 1) });
}

static void a_recording_stops_before_it_outgrows_its_reader(void **state)
{
    static const struct {
        void (*add)(struct fixture *fixture);
        const char *message;
    } excesses[] = {
        { add_last_series, "250000 series" },        { add_last_device, "4096 devices" },
        { add_last_attribute, "250000 attributes" }, { add_last_region, "50000 regions" },
        { add_last_reason, "50000 reasons" },        { add_long_text, "65536 bytes" },
    };

    for (size_t i = 0; i < ARRAY_LEN(excesses); i++) {
        assert_ok(set_up(state));

        struct fixture *fixture = *state;

        note(fixture, add_channel(fixture, METRIC_POWER, NULL), SECOND);
        store_add_readings(&fixture->store, fixture->written, 1);
        assert_ok(store_commit(&fixture->store) || store_begin(&fixture->store));
        excesses[i].add(fixture);
        assert_int_equal(store_commit(&fixture->store), GPUGAUGE_E_INVALID);
        assert_non_null(strstr(gpugauge_error_message(), excesses[i].message));
        assert_ok(store_close(&fixture->store));
        assert_ok(recording_open(&fixture->recording, fixture->path));
        assert_int_equal(fixture->recording.last_poll, 1);
        tear_down(state);
    }
}

/* Records a watch with a history of `history` readings, until it has had three GPUs for a round. */
static void record_a_newcomer(struct scripted_machine *machine, const char *path, size_t history)
{
    struct gpugauge_watch *watch;

    assert_ok(gpugauge_watch_open(machine->context, NULL, "power_watts", MILLISECOND, &watch));
    assert_ok(gpugauge_watch_set_history(watch, NEVER, history));

    struct recorder *recorder = recorder_start(watch, &(struct recorder_request){ path, true });

    machine->present = 3;
    assert_ok(gpugauge_context_refresh(machine->context));
    while (machine->gpus[2].quick_reads < 20)
        assert_ok(gpugauge_watch_wait(watch, NEVER));
    assert_true(recorder_finish(recorder));
    gpugauge_watch_close(watch);
}

static void a_device_that_appears_later_is_recorded(void **state)
{
    struct gpugauge_reading readings[PLAYBACK_BATCH];
    struct recording recording;
    struct roster roster = { 0 };
    struct playback playback;
    char path[64];
    size_t count;
    size_t newcomers = 0;

    make_empty_file(path);
    record_a_newcomer(*state, path, 1 << 16);
    assert_ok(recording_open(&recording, path));
    assert_ok(playback_open(&playback, &recording, &roster));
    while (!playback_read(&playback, readings, &count) && count > 0) {
        for (size_t i = 0; i < count; i++)
            newcomers += strcmp(readings[i].device->id, "gpu2") == 0;
    }
    assert_true(newcomers >= 19);
    assert_false(roster.members[2]->is_bystander);
    assert_int_equal(recording.annotations.drop_count, 0);
    playback_close(&playback);
    roster_clear(&roster);
    recording_close(&recording);
    unlink(path);
}

static void readings_that_the_history_lost_are_counted(void **state)
{
    struct recording recording;
    char path[64];

    make_empty_file(path);
    record_a_newcomer(*state, path, 1);
    assert_ok(recording_open(&recording, path));
    assert_true(recording.annotations.drop_count > 0);
    assert_true(recording.annotations.drops[0].readings > 0);
    recording_close(&recording);
    unlink(path);
}

static bool has_copy(const char *path)
{
    char pattern[80];
    glob_t found;

    text_format(pattern, sizeof(pattern), "%s.??????", path);

    bool matches = glob(pattern, 0, NULL, &found) == 0;

    globfree(&found);
    return matches;
}

static void a_reader_that_outlasts_the_backlog_is_left_its_file(void **state)
{
    struct scripted_machine *machine = *state;
    struct gpugauge_watch *watch;
    struct recording recording;
    struct database reader;
    char path[64];

    make_empty_file(path);
    assert_ok(gpugauge_watch_open(machine->context, "0", "power_watts", MILLISECOND, &watch));
    assert_ok(gpugauge_watch_set_history(watch, NEVER, 1 << 20));

    struct recorder *recorder =
        recorder_start(watch, &(struct recorder_request){ path, true, .most_waiting = 1 });

    assert_ok(database_open(&reader, path, 60 * SECOND));
    while (ask_for_number(&reader, "PRAGMA user_version") == 0)
        assert_ok(gpugauge_watch_wait(watch, NEVER));
    assert_ok(database_execute(&reader, "BEGIN; SELECT * FROM recording"));
    while (!has_copy(path))
        assert_ok(gpugauge_watch_wait(watch, NEVER));

    int64_t reads = machine->gpus[0].quick_reads;

    assert_true(recorder_finish(recorder));
    gpugauge_watch_close(watch);
    database_close(&reader);
    assert_ok(recording_open(&recording, path));
    assert_true(recording.finished && recording.last_poll >= reads - 1 && !has_copy(path));
    recording_close(&recording);
    unlink(path);
}

#define store_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(any_mix_of_readings_returns_exactly_and_in_order),
        store_test(two_events_of_one_instant_are_both_kept),
        store_test(sensors_and_a_counter_width_that_is_learnt_late_are_kept),
        store_test(another_users_process_has_no_name_and_no_job),
        store_test(series_that_have_used_the_layouts_up_lose_no_reading),
        store_test(the_last_row_of_drops_stands_for_all_that_follow),
        cmocka_unit_test(a_recording_stops_before_it_outgrows_its_reader),
        scripted_test(a_reader_that_outlasts_the_backlog_is_left_its_file),
        scripted_test(a_device_that_appears_later_is_recorded),
        scripted_test(readings_that_the_history_lost_are_counted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* A million samples from GPUs that keep hanging, vanishing, resetting and returning. */
#include "footprint.h"
#include "os/clock.h"
#include "support/check.h"
#include "support/scripted.h"

enum { WATCHES = 48, SAMPLES = 1000000, LEAST_ROUNDS = 12, HISTORY = 2048 };

struct soak {
    struct scripted_machine *machine;
    struct gpugauge_watch *watches[WATCHES];
    struct gpugauge_cursor cursors[WATCHES];
    uint64_t samples;
};

static void renew_watch(struct soak *soak, size_t i)
{
    int fd;

    gpugauge_watch_close(soak->watches[i]);
    assert_ok(gpugauge_watch_open(soak->machine->context, NULL,
                                  "power_watts,clock_xcd_hertz,pcie_replays", 0,
                                  &soak->watches[i]));
    assert_ok(gpugauge_watch_set_history(soak->watches[i], NEVER, HISTORY));
    assert_ok(gpugauge_watch_get_fd(soak->watches[i], &fd));
    soak->cursors[i] = (struct gpugauge_cursor){ 0 };
}

static void take_samples(struct soak *soak)
{
    static struct gpugauge_reading readings[HISTORY];
    size_t count;

    for (size_t i = 0; i < WATCHES; i++) {
        assert_ok(
            gpugauge_watch_read(soak->watches[i], &soak->cursors[i], readings, HISTORY, &count));
        for (const struct gpugauge_reading *each = readings; each < readings + count; each++) {
            const struct scripted_gpu *gpu = each->device->driver_data;

            if (each->status)
                assert_true(each->status == GPUGAUGE_E_LOST && __builtin_isnan(each->value));
            else if (each->metric->id == METRIC_POWER)
                assert_true(each->value == gpu->watts);
        }
        soak->samples += count;
    }
}

/* The last of a GPU's four readings is its counter. */
static struct gpugauge_reading read_counter(struct soak *soak, size_t gpu)
{
    const struct gpugauge_snapshot *snapshot;

    take_samples(soak);
    assert_ok(gpugauge_watch_get_latest(soak->watches[0], &snapshot));
    return gpugauge_snapshot_get_readings(snapshot)[4 * gpu + 3];
}

static void make_trouble(struct soak *soak, size_t round)
{
    size_t vanishing = round % SCRIPTED_GPUS;
    struct scripted_gpu *lost = &soak->machine->gpus[vanishing];
    struct scripted_gpu *hung = &soak->machine->gpus[(round + 1) % SCRIPTED_GPUS];
    enum lane lane = round / SCRIPTED_GPUS % 2 ? LANE_SLOW : LANE_FAST;
    const struct gpugauge_device *device =
        gpugauge_context_get_device(soak->machine->context, vanishing);
    struct gpugauge_attributes *attributes;

    hung->hangs[lane] = true;
    lost->status = GPUGAUGE_E_LOST;
    assert_eventually(read_counter(soak, vanishing).status == GPUGAUGE_E_LOST);
    assert_eventually(hung->calls_stuck == 1);
    renew_watch(soak, 1 + round % (WATCHES - 1));
    assert_ok(gpugauge_context_refresh(soak->machine->context));
    assert_int_not_equal(gpugauge_attributes_read(device, &attributes), GPUGAUGE_OK);

    lost->replays = SAMPLES - round; /* A reset sets a counter back. */
    lost->status = GPUGAUGE_OK;
    hung->hangs[lane] = false;
    assert_eventually(read_counter(soak, vanishing).integer == SAMPLES - round);
}

static void memory_descriptors_and_threads_stay_flat(void **state)
{
    enum { HEAP_SLACK = 64 * 1024 }; /* What malloc() caches for threads. A watch is more. */
    struct soak soak = { .machine = *state };
    size_t round = 0;

    for (size_t i = 0; i < SCRIPTED_GPUS; i++)
        soak.machine->gpus[i].quick.period_ns = soak.machine->gpus[i].slow.period_ns = MILLISECOND;
    soak.machine->present = SCRIPTED_GPUS;
    assert_ok(gpugauge_context_refresh(soak.machine->context));
    for (size_t i = 0; i < WATCHES; i++) {
        renew_watch(&soak, i);
        assert_ok(gpugauge_watch_wait(soak.watches[i], NEVER));
    }
    for (size_t i = 0; i < SCRIPTED_GPUS; i++)
        assert_eventually(soak.machine->gpus[i].slow_reads > 0);
    while (round < SCRIPTED_GPUS)
        make_trouble(&soak, round++);

    struct footprint before = footprint_take();

    for (soak.samples = 0; soak.samples < SAMPLES || round < LEAST_ROUNDS;)
        make_trouble(&soak, round++);
    assert_eventually(footprint_take().heap_bytes <= before.heap_bytes + HEAP_SLACK);
    assert_eventually(footprint_take().threads <= before.threads);
    assert_int_equal(footprint_take().descriptors, before.descriptors);
    for (size_t i = 0; i < WATCHES; i++)
        gpugauge_watch_close(soak.watches[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = { scripted_test(memory_descriptors_and_threads_stay_flat) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

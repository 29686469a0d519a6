#include "drivers/sim/model.h"

#include "model/throttle.h"
#include "os/clock.h"
#include "os/util.h"

#define GAIN_ERROR 0.05
#define POWER_NOISE 0.005
#define THROTTLED_CLOCK 0.7
#define THROTTLED_POWER 0.55
#define CLOCK_LOST_PER_LOAD 0.8 /* Beyond the power cap. */

#define AMBIENT_CELSIUS 28.0
#define CELSIUS_AT_CAP 70.0
#define OVERHEATED_CELSIUS 90.0
#define DIE_HEATS_IN (2 * SECOND)
#define SINK_HEATS_IN (20 * SECOND)
#define DIE_SHARE 0.2

const struct sim_board sim_boards[SIM_VENDOR_COUNT] = {
    [SIM_NVIDIA] = { .vendor = "nvidia",
                     .name = "NVIDIA H100 80GB HBM3",
                     .chip = "GH100",
                     .most_partitions = 7,
                     .idle_watts = 70,
                     .limit_watts = 700,
                     .watts_resolution = 1e-3,
                     .idle_hertz = 345e6,
                     .max_hertz = 1980e6,
                     .power = { 100 * MILLISECOND, 25 * MILLISECOND },
                     .energy = { 100 * MILLISECOND },
                     .activity = { 200 * MILLISECOND, 200 * MILLISECOND } },
    [SIM_AMD] = { .vendor = "amd",
                  .name = "AMD Instinct MI300X",
                  .chip = "gfx942",
                  .most_partitions = 8,
                  .idle_watts = 135,
                  .limit_watts = 750,
                  .watts_resolution = 1,
                  .idle_hertz = 132e6,
                  .max_hertz = 2100e6,
                  .power = { 5 * MILLISECOND, 5 * MILLISECOND },
                  .energy = { 5 * MILLISECOND },
                  .activity = { 5 * MILLISECOND, 50 * MILLISECOND } },
    [SIM_ILUVATAR] = { .vendor = "iluvatar",
                       .name = "Iluvatar BI-V150S",
                       .chip = "BI-V150S",
                       .idle_watts = 13,
                       .limit_watts = 205,
                       .watts_resolution = 1,
                       .idle_hertz = 500e6,
                       .max_hertz = 1750e6,
                       .power = { 100 * MILLISECOND, 100 * MILLISECOND },
                       .activity = { 200 * MILLISECOND, 200 * MILLISECOND } },
};

const char *const sim_cause_names[SIM_CAUSE_COUNT] = {
    [SIM_CAUSE_POWER] = CAUSE_POWER,
    [SIM_CAUSE_THERMAL] = CAUSE_THERMAL,
    [SIM_CAUSE_POWER_BRAKE] = CAUSE_POWER_BRAKE,
};

/* SplitMix64's finaliser. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

double sim_random(uint64_t seed, uint64_t index)
{
    return (double)(mix(mix(seed) + (index + 1) * UINT64_C(0x9e3779b97f4a7c15)) >> 11) * 0x1p-53;
}

static double to_seconds(int64_t duration)
{
    return (double)duration / (double)SECOND;
}

static double round_to(double value, double step)
{
    return (double)(int64_t)(value / step + 0.5) * step;
}

/* The remainder that is never negative. */
static int64_t modulo(int64_t time, int64_t period)
{
    int64_t rest = time % period;

    return rest < 0 ? rest + period : rest;
}

/* Watts are as the board reckons them, since its own sensor is what holds it to its cap. */
static double track_value(const struct sim_board *board, enum sim_track track, double load)
{
    double working_watts =
        (board->limit_watts - board->idle_watts) * MIN(load / SIM_LOAD_AT_CAP, 1);

    switch (track) {
    case SIM_TRACK_WATTS:
        return board->idle_watts + working_watts;
    case SIM_TRACK_THROTTLED_WATTS:
        return board->idle_watts + working_watts * THROTTLED_POWER;
    case SIM_TRACK_BUSY: /* Utilization is full long before the GPU is. */
        return load > 0 ? MIN(0.4 + load, 1) : 0;
    case SIM_TRACK_CAPPED:
        return load > SIM_LOAD_AT_CAP;
    default:
        return load;
    }
}

void sim_model_set_load(struct sim_model *model, const struct sim_phase *phases, size_t count)
{
    model->phase_count = count;
    for (size_t i = 0; i < count; i++) {
        model->loads[i] = phases[i].load;
        model->starts_ns[i + 1] = model->starts_ns[i] + phases[i].duration_ns;
        for (enum sim_track track = 0; track < SIM_TRACK_COUNT; track++)
            model->integrals[track][i + 1] =
                model->integrals[track][i] + track_value(&model->board, track, phases[i].load) *
                                                 to_seconds(phases[i].duration_ns);
    }
}

void sim_model_init(struct sim_model *model, const struct sim_board *board, uint64_t seed)
{
    /* Forward, backward, and the exchange of gradients. Each varies from step to step. */
    static const struct sim_phase step[] = { { 260 * MILLISECOND, 0.66 },
                                             { 520 * MILLISECOND, 0.76 },
                                             { 130 * MILLISECOND, 0.36 } };
    struct sim_phase phases[40 * ARRAY_LEN(step)];
    uint64_t draws = 0;

    *model = (struct sim_model){ .board = *board, .seed = seed };
    model->gain = 1 + GAIN_ERROR * (2 * sim_random(seed, draws++) - 1);
    model->update_ns = (int64_t)(sim_random(seed, draws++) * (double)SECOND);
    for (size_t i = 0; i < ARRAY_LEN(phases); i++) {
        phases[i] = step[i % ARRAY_LEN(step)];
        phases[i].duration_ns +=
            (int64_t)((double)phases[i].duration_ns * 0.4 * sim_random(seed, draws++));
        phases[i].load += 0.12 * sim_random(seed, draws++);
    }
    sim_model_set_load(model, phases, ARRAY_LEN(phases));
}

static size_t find_phase(const struct sim_model *model, int64_t into_cycle)
{
    size_t first = 0;

    for (size_t count = model->phase_count; count > 1; count -= count / 2) {
        if (model->starts_ns[first + count / 2] <= into_cycle)
            first += count / 2;
    }
    return first;
}

static double load_at(const struct sim_model *model, int64_t time)
{
    return model->loads[find_phase(model, modulo(time, model->starts_ns[model->phase_count]))];
}

/* From time 0. */
static double integrate_to(const struct sim_model *model, enum sim_track track, int64_t time)
{
    int64_t cycle = model->starts_ns[model->phase_count];
    int64_t into_cycle = modulo(time, cycle);
    int64_t whole_cycles = (time - into_cycle) / cycle;
    size_t phase = find_phase(model, into_cycle);

    return (double)whole_cycles * model->integrals[track][model->phase_count] +
           model->integrals[track][phase] +
           track_value(&model->board, track, model->loads[phase]) *
               to_seconds(into_cycle - model->starts_ns[phase]);
}

static struct sim_span common_part(struct sim_span a, struct sim_span b)
{
    int64_t from = MAX(a.from_ns, b.from_ns);
    int64_t until = MIN(a.until_ns, b.until_ns);

    return (struct sim_span){ from, MAX(from, until) };
}

static double integrate_as_awake(const struct sim_model *model, enum sim_track track,
                                 struct sim_span span)
{
    if (span.until_ns <= span.from_ns)
        return 0;
    return integrate_to(model, track, span.until_ns) - integrate_to(model, track, span.from_ns);
}

static double integrate(const struct sim_model *model, enum sim_track track, struct sim_span span)
{
    return integrate_as_awake(model, track, span) -
           integrate_as_awake(model, track, common_part(span, model->asleep));
}

static struct sim_span throttled_part(const struct sim_model *model, struct sim_span span)
{
    return common_part(span, model->throttling);
}

static double span_seconds(struct sim_span span)
{
    return to_seconds(span.until_ns - span.from_ns);
}

static double reckoned_joules(const struct sim_model *model, struct sim_span span)
{
    struct sim_span throttled = throttled_part(model, span);

    return integrate(model, SIM_TRACK_WATTS, span) - integrate(model, SIM_TRACK_WATTS, throttled) +
           integrate(model, SIM_TRACK_THROTTLED_WATTS, throttled);
}

double sim_true_joules(const struct sim_model *model, int64_t from, int64_t until)
{
    return reckoned_joules(model, (struct sim_span){ from, until }) / model->gain;
}

static int64_t last_update(const struct sim_model *model, struct sensor_timing timing, int64_t now)
{
    return now - modulo(now - model->update_ns, timing.update_ns);
}

static double mean_watts(const struct sim_model *model, int64_t until, int64_t window)
{
    return reckoned_joules(model, (struct sim_span){ until - window, until }) / to_seconds(window);
}

static double sense_power(const struct sim_model *model, int64_t update)
{
    double noise = POWER_NOISE * (2 * sim_random(model->seed, (uint64_t)update) - 1);

    return round_to(mean_watts(model, update, model->board.power.window_ns) * (1 + noise),
                    model->board.watts_resolution);
}

static double sense_temperature(const struct sim_model *model, int64_t update)
{
    double watts = DIE_SHARE * mean_watts(model, update, DIE_HEATS_IN) +
                   (1 - DIE_SHARE) * mean_watts(model, update, SINK_HEATS_IN);
    double celsius =
        AMBIENT_CELSIUS + (CELSIUS_AT_CAP - AMBIENT_CELSIUS) * watts / model->board.limit_watts;

    if (model->throttling_cause == SIM_CAUSE_THERMAL) {
        struct sim_span lately = { update - DIE_HEATS_IN, update };

        celsius += (OVERHEATED_CELSIUS - celsius) * span_seconds(throttled_part(model, lately)) /
                   span_seconds(lately);
    }
    return round_to(celsius, 1);
}

static double sense_clock(const struct sim_model *model, int64_t update)
{
    double load = load_at(model, update);
    double share = 1 - CLOCK_LOST_PER_LOAD * MAX(load - SIM_LOAD_AT_CAP, 0);
    double hertz = model->board.max_hertz * share;
    double locked = model->locked_hertz;

    if (load <= 0)
        return locked > 0 ? locked : model->board.idle_hertz;
    if (locked > 0)
        hertz = MIN(hertz, locked);
    if (sim_span_has(model->throttling, update))
        hertz *= THROTTLED_CLOCK;
    return round_to(hertz, 1e6);
}

static double sense_activity(const struct sim_model *model, enum sim_track track, int64_t now)
{
    int64_t update = last_update(model, model->board.activity, now);
    struct sim_span window = { update - model->board.activity.window_ns, update };

    return round_to(integrate(model, track, window) / span_seconds(window), 0.01);
}

static double sense_energy(const struct sim_model *model, int64_t now)
{
    if (model->board.energy.update_ns == 0)
        return __builtin_nan("");

    struct sim_span so_far = { 0, last_update(model, model->board.energy, now) };

    return round_to(reckoned_joules(model, so_far), 1e-3);
}

double sim_sense(const struct sim_model *model, enum sim_sensor sensor, int64_t now)
{
    int64_t update = last_update(model, model->board.power, now);

    switch (sensor) {
    case SIM_POWER:
        return sense_power(model, update);
    case SIM_POWER_AVERAGE:
        return round_to(mean_watts(model, update, SECOND), model->board.watts_resolution);
    case SIM_ENERGY:
        return sense_energy(model, now);
    case SIM_TEMPERATURE:
        return sense_temperature(model, update);
    case SIM_CLOCK:
        return sense_clock(model, update);
    case SIM_BUSY:
        return sense_activity(model, SIM_TRACK_BUSY, now);
    case SIM_LOAD:
        return sense_activity(model, SIM_TRACK_LOAD, now);
    default:
        return integrate(model, SIM_TRACK_LOAD, (struct sim_span){ 0, now });
    }
}

bool sim_sense_throttled(const struct sim_model *model, enum sim_cause cause, int64_t now)
{
    int64_t update = last_update(model, model->board.power, now);

    if (sim_span_has(model->throttling, update))
        return cause == model->throttling_cause;
    return cause == SIM_CAUSE_POWER && load_at(model, update) > SIM_LOAD_AT_CAP;
}

double sim_sense_throttled_seconds(const struct sim_model *model, enum sim_cause cause, int64_t now)
{
    struct sim_span so_far = { 0, last_update(model, model->board.power, now) };
    struct sim_span throttled = throttled_part(model, so_far);
    double seconds = cause == model->throttling_cause ? span_seconds(throttled) : 0;

    if (cause == SIM_CAUSE_POWER)
        seconds += integrate(model, SIM_TRACK_CAPPED, so_far) -
                   integrate(model, SIM_TRACK_CAPPED, throttled);
    return round_to(seconds, 1e-6);
}

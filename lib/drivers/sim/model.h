/*
 * A simulated GPU: what it truly does, and what its sensors say of that. Both are pure functions
 * of a seed and the time, which may be any at all, and they cost the same however late it is.
 */
#pragma once

#include "model/device.h"

enum sim_vendor { SIM_NVIDIA, SIM_AMD, SIM_ILUVATAR, SIM_VENDOR_COUNT };

struct sim_board {
    const char *vendor;
    const char *name;
    const char *chip;
    unsigned most_partitions;
    double idle_watts;
    double limit_watts;
    double watts_resolution;
    double idle_hertz;
    double max_hertz;
    struct sensor_timing power;    /* Clocks, heat and throttling are renewed along with it. */
    struct sensor_timing energy;   /* All zeros on a board that has no counter. */
    struct sensor_timing activity; /* Of SIM_BUSY and SIM_LOAD. */
};

/* An H100, an MI300X and a BI-V150S. */
extern const struct sim_board sim_boards[SIM_VENDOR_COUNT];

enum sim_cause { SIM_CAUSE_POWER, SIM_CAUSE_THERMAL, SIM_CAUSE_POWER_BRAKE, SIM_CAUSE_COUNT };

/* As model/throttle.h spells them. */
extern const char *const sim_cause_names[SIM_CAUSE_COUNT];

/* A load runs from 0, which is idle, to 1. Beyond SIM_LOAD_AT_CAP the power cap eases the clock. */
#define SIM_LOAD_AT_CAP 0.9

struct sim_phase {
    int64_t duration_ns;
    double load;
};

/* From `from_ns` up to `until_ns`, which may be NEVER. All zeros is no time at all. */
struct sim_span {
    int64_t from_ns;
    int64_t until_ns;
};

static inline bool sim_span_has(struct sim_span span, int64_t time)
{
    return time >= span.from_ns && time < span.until_ns;
}

enum { SIM_MOST_PHASES = 128 };

enum sim_track {
    SIM_TRACK_WATTS,
    SIM_TRACK_THROTTLED_WATTS,
    SIM_TRACK_LOAD,
    SIM_TRACK_BUSY,
    SIM_TRACK_CAPPED,
    SIM_TRACK_COUNT
};

struct sim_model {
    /* These may be changed at any time, and so may the timings of the board. */
    struct sim_board board;
    double gain;       /* Power and energy read this many times the truth: within 5% of 1. */
    int64_t update_ns; /* The time of one of the sensors' updates, which fixes all the others. */
    struct sim_span throttling; /* Injected: the clock falls by three tenths, and power with it. */
    enum sim_cause throttling_cause;
    struct sim_span asleep;      /* It draws nothing and does nothing meanwhile. */
    _Atomic double locked_hertz; /* Of a clock lock, or 0. Power does not follow it. */

    /* The load's cycle: when each phase starts, and each track's integral up to then. */
    uint64_t seed;
    size_t phase_count;
    double loads[SIM_MOST_PHASES];
    int64_t starts_ns[SIM_MOST_PHASES + 1];
    double integrals[SIM_TRACK_COUNT][SIM_MOST_PHASES + 1];
};

/* A number from 0 up to 1 that depends on both arguments alone. */
double sim_random(uint64_t seed, uint64_t index);

/* Start with the steps of a training job, which stay under the power cap. */
void sim_model_init(struct sim_model *model, const struct sim_board *board, uint64_t seed);

/* Script the load: 1 to SIM_MOST_PHASES phases, which begin at time 0 and repeat both ways. */
void sim_model_set_load(struct sim_model *model, const struct sim_phase *phases, size_t count);

/* What a perfect meter would find between two times. */
double sim_true_joules(const struct sim_model *model, int64_t from, int64_t until);

enum sim_sensor {
    SIM_POWER,         /* Watts, by `board.power`. */
    SIM_POWER_AVERAGE, /* The same over the last second. */
    SIM_ENERGY,        /* Joules since time 0, by `board.energy`. */
    SIM_TEMPERATURE,   /* Whole degrees Celsius. It follows power within 20 seconds. */
    SIM_CLOCK,         /* Hertz. */
    SIM_BUSY,          /* Utilization, as a ratio. */
    SIM_LOAD,
    SIM_WORK, /* The load's integral since time 0, in seconds. */
};

/* What a driver would answer at `now`. */
double sim_sense(const struct sim_model *model, enum sim_sensor sensor, int64_t now);
bool sim_sense_throttled(const struct sim_model *model, enum sim_cause cause, int64_t now);
double sim_sense_throttled_seconds(const struct sim_model *model, enum sim_cause cause,
                                   int64_t now);

/* The sysfs files that show and set a card's clocks. Failures leave an error message. */
#pragma once

#include "drivers/amdgpu/gpu.h"
#include "drivers/clock_ops.h"

/* Of power_dpm_force_performance_level. Journals hold these numbers, so only append. */
enum amd_level {
    LEVEL_AUTO,
    LEVEL_LOW,
    LEVEL_HIGH,
    LEVEL_MANUAL,
    LEVEL_DETERMINISM,
    LEVEL_PROFILE_STANDARD,
    LEVEL_PROFILE_MIN_SCLK,
    LEVEL_PROFILE_MIN_MCLK,
    LEVEL_PROFILE_PEAK,
    LEVEL_COUNT
};

extern const char *const amd_level_names[LEVEL_COUNT];

struct amd_clock_files {
    const struct machine *machine;
    struct amd_card card;
    bool has_limits; /* It takes limits in MHz: the MI200 and later Instincts. */
};

/* 0 stands for unknown. */
struct mhz_range {
    uint32_t lowest;
    uint32_t highest;
};

struct amd_clock_state {
    enum amd_level level;
    struct mhz_range limits; /* That hold now. */
    struct mhz_range hardware;
};

int amd_clock_files_open(const struct gpugauge_device *device, bool may_wake,
                         struct amd_clock_files *files);

int amd_clock_read(const struct amd_clock_files *files, struct amd_clock_state *state);

/* Whether this process, or another user, may write the level and the limits. */
int amd_clock_check_access(const struct amd_clock_files *files);
bool amd_clock_is_writable_by(const struct amd_clock_files *files, uid_t user);

/* A refusal by the driver is GPUGAUGE_E_UNSUPPORTED. */
int amd_clock_set_level(const struct amd_clock_files *files, enum amd_level level);

/* Set those of the limits that are not 0, and commit them. */
int amd_clock_set_limits(const struct amd_clock_files *files, struct mhz_range limits);

/* Back to the hardware's, as far as the driver allows. Set the level afterwards. */
void amd_clock_clear_limits(const struct amd_clock_files *files);

/* The card's render node, open for its ioctls. Opening it wakes the card. */
int amd_clock_open_render_node(const struct amd_clock_files *files, int *fd);

/* The text files of a card that hold a sensor or a setting. */
#pragma once

#include "drivers/amdgpu/dpm.h"
#include "drivers/amdgpu/gate.h"

enum sensor_file_id {
    /* Numbers that change. */
    FILE_POWER,
    FILE_AVERAGE_POWER,
    FILE_POWER_CAP,
    FILE_GFX_VOLTAGE,
    FILE_SOC_VOLTAGE,
    FILE_EDGE_TEMPERATURE,
    FILE_HOTSPOT_TEMPERATURE,
    FILE_MEMORY_TEMPERATURE,
    FILE_FAN_RPM,
    FILE_FAN_PWM,
    FILE_CORE_CLOCK,
    FILE_MEMORY_CLOCK,
    FILE_GPU_BUSY,
    FILE_MEMORY_BUSY,
    FILE_VCN_BUSY,
    FILE_VRAM_USED,
    FILE_GTT_USED,
    FILE_PCIE_REPLAYS,

    /* Numbers that do not, and are read once. */
    FILE_FIRST_CONSTANT,
    FILE_POWER_CAP_DEFAULT = FILE_FIRST_CONSTANT,
    FILE_POWER_CAP_MIN,
    FILE_POWER_CAP_MAX,
    FILE_EDGE_SLOWDOWN,
    FILE_HOTSPOT_SLOWDOWN,
    FILE_MEMORY_SLOWDOWN,
    FILE_EDGE_SHUTDOWN,
    FILE_HOTSPOT_SHUTDOWN,
    FILE_MEMORY_SHUTDOWN,
    FILE_FAN_MAX_RPM,
    FILE_VRAM_TOTAL,
    FILE_GTT_TOTAL,

    /* Lists of levels. */
    FILE_FIRST_LEVELS,
    FILE_SCLK_LEVELS = FILE_FIRST_LEVELS,
    FILE_MCLK_LEVELS,
    FILE_SOCCLK_LEVELS,
    FILE_FCLK_LEVELS,
    FILE_VCLK_LEVELS,
    FILE_DCLK_LEVELS,
    FILE_DCEFCLK_LEVELS,
    FILE_PCIE_LEVELS,

    FILE_COUNT
};

struct sensor_file {
    struct kept_file kept;
    uint64_t round;           /* In which it was last read; 0 for never. */
    unsigned absent_in_visit; /* In which of the gate's it turned out not to exist. */
    bool has_existed;         /* Then an absence may pass. */
    int status;
    union {
        int64_t number;
        struct dpm_levels levels;
    };
};

/* Read a file, unless it has been in this round. Returns `file->status`. */
int sensor_file_fetch(struct sensor_file *file, enum sensor_file_id id, struct amd_gate *gate,
                      uint64_t round);

#include "drivers/amdgpu/sensor_files.h"

#include <gpugauge.h>

#include "os/text.h"

/* The driver numbers its sensors alike on every chip, leaving out those that one lacks. */
static const char *const names[FILE_COUNT] = {
    [FILE_POWER] = "hwmon/power1_input",
    [FILE_AVERAGE_POWER] = "hwmon/power1_average",
    [FILE_POWER_CAP] = "hwmon/power1_cap",
    [FILE_GFX_VOLTAGE] = "hwmon/in0_input",
    [FILE_SOC_VOLTAGE] = "hwmon/in1_input",
    [FILE_EDGE_TEMPERATURE] = "hwmon/temp1_input",
    [FILE_HOTSPOT_TEMPERATURE] = "hwmon/temp2_input",
    [FILE_MEMORY_TEMPERATURE] = "hwmon/temp3_input",
    [FILE_FAN_RPM] = "hwmon/fan1_input",
    [FILE_FAN_PWM] = "hwmon/pwm1",
    [FILE_CORE_CLOCK] = "hwmon/freq1_input",
    [FILE_MEMORY_CLOCK] = "hwmon/freq2_input",
    [FILE_GPU_BUSY] = "gpu_busy_percent",
    [FILE_MEMORY_BUSY] = "mem_busy_percent",
    [FILE_VCN_BUSY] = "vcn_busy_percent",
    [FILE_VRAM_USED] = "mem_info_vram_used",
    [FILE_GTT_USED] = "mem_info_gtt_used",
    [FILE_PCIE_REPLAYS] = "pcie_replay_count",
    [FILE_POWER_CAP_DEFAULT] = "hwmon/power1_cap_default",
    [FILE_POWER_CAP_MIN] = "hwmon/power1_cap_min",
    [FILE_POWER_CAP_MAX] = "hwmon/power1_cap_max",
    [FILE_EDGE_SLOWDOWN] = "hwmon/temp1_crit",
    [FILE_HOTSPOT_SLOWDOWN] = "hwmon/temp2_crit",
    [FILE_MEMORY_SLOWDOWN] = "hwmon/temp3_crit",
    [FILE_EDGE_SHUTDOWN] = "hwmon/temp1_emergency",
    [FILE_HOTSPOT_SHUTDOWN] = "hwmon/temp2_emergency",
    [FILE_MEMORY_SHUTDOWN] = "hwmon/temp3_emergency",
    [FILE_FAN_MAX_RPM] = "hwmon/fan1_max",
    [FILE_VRAM_TOTAL] = "mem_info_vram_total",
    [FILE_GTT_TOTAL] = "mem_info_gtt_total",
    [FILE_SCLK_LEVELS] = "pp_dpm_sclk",
    [FILE_MCLK_LEVELS] = "pp_dpm_mclk",
    [FILE_SOCCLK_LEVELS] = "pp_dpm_socclk",
    [FILE_FCLK_LEVELS] = "pp_dpm_fclk",
    [FILE_VCLK_LEVELS] = "pp_dpm_vclk",
    [FILE_DCLK_LEVELS] = "pp_dpm_dclk",
    [FILE_DCEFCLK_LEVELS] = "pp_dpm_dcefclk",
    [FILE_PCIE_LEVELS] = "pp_dpm_pcie",
};

static int parse(struct sensor_file *file, enum sensor_file_id id, const char *text)
{
    /* Sensors pass through 32 bits in the driver, and all ones would make a plausible clock. */
    if (id < FILE_FIRST_LEVELS)
        return text_to_i64(text, &file->number) && file->number != UINT32_MAX ? GPUGAUGE_OK
                                                                              : GPUGAUGE_E_INVALID;
    if (!*text)
        return GPUGAUGE_E_UNSUPPORTED; /* How chips without such levels answer. */
    return dpm_parse(text, &file->levels) ? GPUGAUGE_OK : GPUGAUGE_E_INVALID;
}

int sensor_file_fetch(struct sensor_file *file, enum sensor_file_id id, struct amd_gate *gate,
                      uint64_t round)
{
    bool is_constant = id >= FILE_FIRST_CONSTANT && id < FILE_FIRST_LEVELS;
    char text[512];

    if (file->round == round || (is_constant && file->round && !file->status) ||
        (file->absent_in_visit && file->absent_in_visit == gate->visits))
        return file->status;
    file->round = round;
    file->status = amd_gate_read_text(gate, &file->kept, names[id], text, sizeof(text));
    file->has_existed = file->has_existed || !file->status;
    if (file->status == GPUGAUGE_E_UNSUPPORTED && !file->has_existed)
        file->absent_in_visit = gate->visits;
    if (!file->status)
        file->status = parse(file, id, text_trim(text));
    if (file->status || is_constant)
        kept_file_close(&file->kept);
    return file->status;
}

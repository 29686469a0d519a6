/* Where NVML keeps each metric. */
#include "drivers/nvml/fabric.h"
#include "drivers/nvml/gpu.h"
#include "drivers/nvml/links.h"
#include "drivers/nvml/units.h"
#include "model/throttle.h"

static double from_pcie_generation(double generation)
{
    static const double speeds[] = { 2.5e9, 5e9, 8e9, 16e9, 32e9, 64e9, 128e9 };
    size_t index = (size_t)generation - 1;

    return index < ARRAY_LEN(speeds) ? speeds[index] : __builtin_nan("");
}

static double needs_reset(double action)
{
    return action == NV_GPU_RECOVERY_ACTION_GPU_RESET ||
           action == NV_GPU_RECOVERY_ACTION_DRAIN_AND_RESET ||
           action == NV_GPU_RECOVERY_ACTION_BUS_RESET;
}

static double needs_reboot(double action)
{
    return action == NV_GPU_RECOVERY_ACTION_NODE_REBOOT ||
           action == NV_GPU_RECOVERY_ACTION_SYSTEM_REBOOT;
}

static double needs_drain(double action)
{
    return action == NV_GPU_RECOVERY_ACTION_DRAIN_P2P ||
           action == NV_GPU_RECOVERY_ACTION_DRAIN_AND_RESET ||
           action == NV_GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN;
}

static int count_fans(struct nvml_gpu *gpu, unsigned *count)
{
    union nvml_output output;
    int status = nvml_gpu_get(gpu, CALL_FAN_COUNT, 0, &output);

    *count = status ? 0 : MIN(output.u32[0], NVML_MOST_FANS);
    return status_is_device_state(status) ? status : GPUGAUGE_OK;
}

static bool has_instant_power(const struct nvml_gpu *gpu)
{
    return gpu->identity.has_instant_power;
}

static bool has_own_memory(const struct nvml_gpu *gpu)
{
    return !gpu->identity.has_unified_memory;
}

static bool has_nvlink5(const struct nvml_gpu *gpu)
{
    uint32_t architecture = gpu->identity.architecture;

    return architecture >= NV_DEVICE_ARCH_BLACKWELL && architecture != UINT32_MAX;
}

static bool has_older_nvlink(const struct nvml_gpu *gpu)
{
    return !has_nvlink5(gpu);
}

/* NVIDIA renumbered the times by cause. A wrong id succeeds, with some other quantity. */
enum { EARLY_SW_THERMAL_TIME = 251, EARLY_HW_THERMAL_TIME, EARLY_POWER_BRAKE_TIME };

static bool has_final_time_ids(const struct nvml_gpu *gpu)
{
    return gpu->session->driver_number >= NVML_DRIVER(580, 82, 7);
}

static bool has_early_time_ids(const struct nvml_gpu *gpu)
{
    return gpu->session->driver_number >= NVML_DRIVER(575, 0, 0) && !has_final_time_ids(gpu);
}

/* clang-format off */

#define REASON(cause, mask) \
    { METRIC_THROTTLE_STATE, SOURCE_QUICK, GET(REASONS), (cause), .bits = (mask) }
#define TIME(cause, id, driver) \
    { METRIC_THROTTLE_TIME, SOURCE_QUICK, { .field = (id) }, (cause), .applies = (driver), \
      .convert = from_nano }
#define MEMORY(metric, call, name) \
    { (metric), SOURCE_MEMORY, GET(call), .member = NVML_MEMBER(name), .applies = has_own_memory }
#define THRESHOLD(metric, kind, sensor) \
    { (metric), SOURCE_LIMITS, GET(THRESHOLD, .argument = NV_TEMPERATURE_THRESHOLD_##kind), \
      (sensor), .zero_is_absent = true }
#define EACH_LINK(metric, question, ...) \
    { (metric), SOURCE_LINKS, question, __VA_ARGS__, .count = nvml_links_count }
#define VIOLATION(cause, policy) \
    { METRIC_THROTTLE_TIME, SOURCE_QUICK, GET(VIOLATION, .argument = NV_PERF_POLICY_##policy), \
      (cause), .member = NVML_MEMBER(violation_time.violation_time), .convert = from_nano }
#define ECC(metric, id, getter, type, counter) \
    { (metric), SOURCE_HEALTH, FIELD(ECC_##id), \
      .otherwise = { CALL_ECC_##getter, .argument = NVML_ECC_ARGUMENT(type, counter) } }
#define REMAPPED(metric, id, place) \
    { (metric), SOURCE_HEALTH, FIELD(REMAPPED_##id), .otherwise = { CALL_REMAPPED_ROWS }, \
      .member = NVML_MEMBER(u32[place]) }
#define RECOVERY(fault, test) \
    { METRIC_FAULT_STATE, SOURCE_HEALTH, FIELD(GET_GPU_RECOVERY_ACTION), (fault), .convert = (test) }

static const struct nvml_row rows[] = {
    { METRIC_POWER, SOURCE_POWER, FIELD(POWER_INSTANT), .convert = from_milli,
      .applies = has_instant_power },
    { METRIC_POWER, SOURCE_POWER, GET(POWER), .convert = from_milli },
    { METRIC_POWER_AVERAGE, SOURCE_QUICK, FIELD(POWER_AVERAGE), .convert = from_milli },
    { METRIC_POWER_RAIL, SOURCE_QUICK, FIELD(POWER_INSTANT, .argument = NV_POWER_SCOPE_MODULE),
      "module", .convert = from_milli },
    { METRIC_POWER_RAIL, SOURCE_QUICK, FIELD(POWER_AVERAGE, .argument = NV_POWER_SCOPE_MEMORY),
      "memory", .convert = from_milli },
    { METRIC_POWER_LIMIT, SOURCE_SETTINGS, GET(ENFORCED_LIMIT), .convert = from_milli },
    { METRIC_POWER_LIMIT, SOURCE_SETTINGS, GET(REQUESTED_LIMIT), .convert = from_milli },
    { METRIC_POWER_LIMIT_DEFAULT, SOURCE_LIMITS, GET(DEFAULT_LIMIT), .convert = from_milli },
    { METRIC_POWER_LIMIT_MIN, SOURCE_LIMITS, GET(LIMIT_RANGE), .convert = from_milli },
    { METRIC_POWER_LIMIT_MAX, SOURCE_LIMITS, GET(LIMIT_RANGE), .member = NVML_MEMBER(u32[1]),
      .convert = from_milli },
    { METRIC_ENERGY, SOURCE_ENERGY, GET(ENERGY), .convert = from_milli },

    { METRIC_TEMPERATURE, SOURCE_QUICK, GET(TEMPERATURE_V) },
    { METRIC_TEMPERATURE, SOURCE_QUICK, GET(TEMPERATURE) },
    { METRIC_TEMPERATURE_MEMORY, SOURCE_QUICK, FIELD(MEMORY_TEMP), .zero_is_absent = true },
    { METRIC_TEMPERATURE_MARGIN, SOURCE_QUICK, GET(MARGIN) },
    THRESHOLD(METRIC_TEMPERATURE_OPERATING_MAX, GPU_MAX, "gpu"),
    THRESHOLD(METRIC_TEMPERATURE_OPERATING_MAX, MEM_MAX, "memory"),
    THRESHOLD(METRIC_TEMPERATURE_SLOWDOWN, SLOWDOWN, "gpu"),
    THRESHOLD(METRIC_TEMPERATURE_SHUTDOWN, SHUTDOWN, "gpu"),
    { METRIC_FAN_RPM, SOURCE_QUICK, GET(FAN_RPM), .count = count_fans },
    { METRIC_FAN_RATIO, SOURCE_QUICK, GET(FAN), .count = count_fans, .convert = from_percent },
    { METRIC_FAN_RATIO, SOURCE_QUICK, GET(FIRST_FAN), "0", .convert = from_percent },

    { METRIC_CLOCK_CORE, SOURCE_QUICK, GET(CLOCK, .argument = NV_CLOCK_SM), .convert = from_mega },
    { METRIC_CLOCK_MEMORY, SOURCE_QUICK, GET(CLOCK, .argument = NV_CLOCK_MEM), .convert = from_mega },
    { METRIC_CLOCK_DOMAIN, SOURCE_QUICK, GET(CLOCK, .argument = NV_CLOCK_GRAPHICS), "graphics",
      .convert = from_mega },
    { METRIC_CLOCK_DOMAIN, SOURCE_QUICK, GET(CLOCK, .argument = NV_CLOCK_VIDEO), "video",
      .convert = from_mega },
    { METRIC_CLOCK_CORE_MAX, SOURCE_SETTINGS, GET(MAX_CLOCK, .argument = NV_CLOCK_SM),
      .convert = from_mega },
    { METRIC_CLOCK_MEMORY_MAX, SOURCE_LIMITS, GET(MAX_CLOCK, .argument = NV_CLOCK_MEM),
      .convert = from_mega },
    { METRIC_PERFORMANCE_STATE, SOURCE_QUICK, GET(PERFORMANCE_STATE) },

    REASON(CAUSE_POWER, NV_CLOCKS_EVENT_REASON_SW_POWER_CAP),
    REASON(CAUSE_THERMAL, NV_CLOCKS_EVENT_REASON_SW_THERMAL_SLOWDOWN |
                          NV_CLOCKS_THROTTLE_REASON_HW_THERMAL_SLOWDOWN),
    REASON(CAUSE_THERMAL_SOFTWARE, NV_CLOCKS_EVENT_REASON_SW_THERMAL_SLOWDOWN),
    REASON(CAUSE_THERMAL_HARDWARE, NV_CLOCKS_THROTTLE_REASON_HW_THERMAL_SLOWDOWN),
    REASON(CAUSE_HARDWARE, NV_CLOCKS_THROTTLE_REASON_HW_SLOWDOWN),
    REASON(CAUSE_POWER_BRAKE, NV_CLOCKS_THROTTLE_REASON_HW_POWER_BRAKE_SLOWDOWN),
    REASON(CAUSE_SYNC_BOOST, NV_CLOCKS_EVENT_REASON_SYNC_BOOST),
    { METRIC_THROTTLE_MASK, SOURCE_QUICK, GET(REASONS) },
    TIME(CAUSE_POWER, NV_FI_DEV_PERF_POLICY_POWER, NULL),
    VIOLATION(CAUSE_POWER, POWER),
    TIME(CAUSE_THERMAL, NV_FI_DEV_PERF_POLICY_THERMAL, NULL),
    VIOLATION(CAUSE_THERMAL, THERMAL),
    TIME(CAUSE_THERMAL_SOFTWARE, NV_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN, has_final_time_ids),
    TIME(CAUSE_THERMAL_HARDWARE, NV_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN, has_final_time_ids),
    TIME(CAUSE_POWER_BRAKE, NV_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN, has_final_time_ids),
    TIME(CAUSE_THERMAL_SOFTWARE, EARLY_SW_THERMAL_TIME, has_early_time_ids),
    TIME(CAUSE_THERMAL_HARDWARE, EARLY_HW_THERMAL_TIME, has_early_time_ids),
    TIME(CAUSE_POWER_BRAKE, EARLY_POWER_BRAKE_TIME, has_early_time_ids),
    TIME(CAUSE_SYNC_BOOST, NV_FI_DEV_PERF_POLICY_SYNC_BOOST, NULL),
    TIME(CAUSE_BOARD_LIMIT, NV_FI_DEV_PERF_POLICY_BOARD_LIMIT, NULL),
    TIME(CAUSE_LOW_UTILIZATION, NV_FI_DEV_PERF_POLICY_LOW_UTILIZATION, NULL),
    TIME(CAUSE_RELIABILITY, NV_FI_DEV_PERF_POLICY_RELIABILITY, NULL),

    { METRIC_UTILIZATION, SOURCE_QUICK, GET(UTILIZATION), .convert = from_percent },
    { METRIC_MEMORY_ACTIVITY, SOURCE_QUICK, GET(UTILIZATION),
      .member = NVML_MEMBER(utilization.memory), .convert = from_percent },
    { METRIC_ENCODER_ACTIVITY, SOURCE_QUICK, GET(ENCODER), .convert = from_percent },
    { METRIC_DECODER_ACTIVITY, SOURCE_QUICK, GET(DECODER), .convert = from_percent },

    { METRIC_GRAPHICS_ACTIVE, GPM(GRAPHICS_UTIL), .convert = from_percent },
    { METRIC_SM_ACTIVE, GPM(SM_UTIL), .convert = from_percent },
    { METRIC_SM_OCCUPANCY, GPM(SM_OCCUPANCY), .convert = from_percent },
    { METRIC_TENSOR_ACTIVE, GPM(ANY_TENSOR_UTIL), .convert = from_percent },
    { METRIC_DRAM_ACTIVE, GPM(DRAM_BW_UTIL), .convert = from_percent },
    { METRIC_FP64_ACTIVE, GPM(FP64_UTIL), .convert = from_percent },
    { METRIC_FP32_ACTIVE, GPM(FP32_UTIL), .convert = from_percent },
    { METRIC_FP16_ACTIVE, GPM(FP16_UTIL), .convert = from_percent },

    /* The first version counts what the driver reserves as used. Drivers before 510 have no other. */
    MEMORY(METRIC_MEMORY_TOTAL, MEMORY_V2, memory_v2.total),
    MEMORY(METRIC_MEMORY_TOTAL, MEMORY, memory.total),
    MEMORY(METRIC_MEMORY_USED, MEMORY_V2, memory_v2.used),
    MEMORY(METRIC_MEMORY_USED, MEMORY, memory.used),
    MEMORY(METRIC_MEMORY_FREE, MEMORY_V2, memory_v2.free),
    MEMORY(METRIC_MEMORY_FREE, MEMORY, memory.free),
    MEMORY(METRIC_MEMORY_RESERVED, MEMORY_V2, memory_v2.reserved),

    { METRIC_PCIE_WIDTH, SOURCE_QUICK, GET(PCIE_WIDTH) },
    { METRIC_PCIE_WIDTH_MAX, SOURCE_LIMITS, GET(PCIE_MAX_WIDTH) },
    { METRIC_PCIE_SPEED, SOURCE_QUICK, GET(PCIE_GENERATION), .convert = from_pcie_generation },
    { METRIC_PCIE_SPEED_MAX, SOURCE_LIMITS, GET(PCIE_MAX_GENERATION),
      .convert = from_pcie_generation },
    { METRIC_PCIE_TRANSMIT, GPM(PCIE_TX_PER_SEC), .convert = from_mebi },
    { METRIC_PCIE_TRANSMIT, NVML_PCIE_TRAFFIC(TX) },
    { METRIC_PCIE_RECEIVE, GPM(PCIE_RX_PER_SEC), .convert = from_mebi },
    { METRIC_PCIE_RECEIVE, NVML_PCIE_TRAFFIC(RX) },
    { METRIC_PCIE_REPLAYS, SOURCE_QUICK, FIELD(PCIE_REPLAY_COUNTER) },
    { METRIC_PCIE_REPLAYS, SOURCE_QUICK, GET(PCIE_REPLAYS) },
    { METRIC_PCIE_ERRORS, SOURCE_HEALTH, FIELD(PCIE_L0_TO_RECOVERY_COUNTER), "recovery" },
    { METRIC_PCIE_ERRORS, SOURCE_HEALTH, FIELD(PCIE_REPLAY_ROLLOVER_COUNTER), "replay_rollover" },
    { METRIC_PCIE_ERRORS, SOURCE_HEALTH, FIELD(PCIE_COUNT_NAKS_SENT), "nak_sent" },
    { METRIC_PCIE_ERRORS, SOURCE_HEALTH, FIELD(PCIE_COUNT_NAKS_RECEIVED), "nak_received" },

    { METRIC_LINK_UP, SOURCE_LINK_STATE, FIELD(NVLINK_GET_STATE), .otherwise = { CALL_LINK_STATE },
      .count = nvml_links_count },
    EACH_LINK(METRIC_LINK_SPEED, FIELD(NVLINK_GET_SPEED), .convert = from_mega),
    EACH_LINK(METRIC_LINK_TRANSMIT, FIELD(NVLINK_COUNT_XMIT_BYTES), .applies = has_nvlink5),
    EACH_LINK(METRIC_LINK_TRANSMIT, FIELD(NVLINK_THROUGHPUT_DATA_TX), .convert = from_kibi),
    EACH_LINK(METRIC_LINK_RECEIVE, FIELD(NVLINK_COUNT_RCV_BYTES), .applies = has_nvlink5),
    EACH_LINK(METRIC_LINK_RECEIVE, FIELD(NVLINK_THROUGHPUT_DATA_RX), .convert = from_kibi),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_ERROR_DL_CRC), "crc", .applies = has_older_nvlink),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_ERROR_DL_REPLAY), "replay",
              .applies = has_older_nvlink),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_ERROR_DL_RECOVERY), "recovery",
              .applies = has_older_nvlink),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_COUNT_EFFECTIVE_ERRORS), "effective",
              .applies = has_nvlink5),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_COUNT_SYMBOL_ERRORS), "symbol",
              .applies = has_nvlink5),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_COUNT_LINK_RECOVERY_EVENTS), "recovery",
              .applies = has_nvlink5),
    EACH_LINK(METRIC_LINK_ERRORS, FIELD(NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS),
              "failed_recovery", .applies = has_nvlink5),
    { METRIC_LINKS_TRANSMIT_RATE, GPM(NVLINK_TOTAL_TX_PER_SEC), .convert = from_mebi },
    { METRIC_LINKS_RECEIVE_RATE, GPM(NVLINK_TOTAL_RX_PER_SEC), .convert = from_mebi },

    ECC(METRIC_ECC_CORRECTED, SBE_VOL_TOTAL, TOTAL, CORRECTED, VOLATILE),
    ECC(METRIC_ECC_UNCORRECTED, DBE_VOL_TOTAL, TOTAL, UNCORRECTED, VOLATILE),
    ECC(METRIC_ECC_MEMORY_CORRECTED, SBE_VOL_DEV, MEMORY, CORRECTED, VOLATILE),
    ECC(METRIC_ECC_MEMORY_UNCORRECTED, DBE_VOL_DEV, MEMORY, UNCORRECTED, VOLATILE),
    ECC(METRIC_ECC_LIFETIME_CORRECTED, SBE_AGG_TOTAL, TOTAL, CORRECTED, AGGREGATE),
    ECC(METRIC_ECC_LIFETIME_UNCORRECTED, DBE_AGG_TOTAL, TOTAL, UNCORRECTED, AGGREGATE),
    REMAPPED(METRIC_REMAPPED_CORRECTABLE, COR, 0),
    REMAPPED(METRIC_REMAPPED_UNCORRECTABLE, UNC, 1),
    REMAPPED(METRIC_REMAP_PENDING, PENDING, 2),
    REMAPPED(METRIC_REMAP_FAILED, FAILURE, 3),
    { METRIC_RETIRED_PAGES, SOURCE_HEALTH, FIELD(RETIRED_SBE), "corrected" },
    { METRIC_RETIRED_PAGES, SOURCE_HEALTH, FIELD(RETIRED_DBE), "uncorrected" },
    { METRIC_RETIRED_PAGES, SOURCE_HEALTH, FIELD(RETIRED_PENDING), "pending" },
    RECOVERY("reset_required", needs_reset),
    RECOVERY("reboot_required", needs_reboot),
    RECOVERY("drain_required", needs_drain),
    { METRIC_FAULT_STATE, SOURCE_FABRIC, GET(FABRIC_V1, .argument = FABRIC_FAILED), "fabric" },
    { METRIC_FAULT_STATE, SOURCE_FABRIC, GET(FABRIC_V3, .argument = FABRIC_FAILED), "fabric" },
    { METRIC_FAULT_STATE, SOURCE_FABRIC, GET(FABRIC_V3, .argument = FABRIC_DEGRADED),
      "fabric_degraded" },
    { METRIC_XID_LAST, SOURCE_XID_LAST },
    { METRIC_XID_EVENT, SOURCE_XID_EVENTS },
};

/* clang-format on */

const struct nvml_table nvml_metrics = { rows, ARRAY_LEN(rows) };

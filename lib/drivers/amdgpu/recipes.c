/* Where each metric comes from. The table goes first, since one read of it answers nearly all. */
#include "drivers/amdgpu/recipe.h"
#include "model/throttle.h"

/* clang-format off */

#define AS_IS   .times = 1,    .over = 1
#define CENTI   .times = 1,    .over = 1e2
#define MILLI   .times = 1,    .over = 1e3
#define MICRO   .times = 1,    .over = 1e6
#define MEGA    .times = 1e6,  .over = 1
#define KIBI    .times = 1024, .over = 1

#define TABLE(reader, name, ...) { amd_read_##reader, ORIGIN_TABLE, FIELD_##name, __VA_ARGS__ }
#define FILED(reader, name, ...) { amd_read_##reader, ORIGIN_FILE, .file = FILE_##name, __VA_ARGS__ }
#define SETTING(reader, name, ...) { amd_read_##reader, ORIGIN_SETTING, .file = FILE_##name, __VA_ARGS__ }

#define RECIPES(...) (const struct recipe[]){ __VA_ARGS__, { 0 } }
#define NAMED(instance, ...) { (instance), false, RECIPES(__VA_ARGS__) }
#define EACH(prefix, ...) { (prefix), true, RECIPES(__VA_ARGS__) }
#define INSTANCES(...) (const struct quantity[]){ __VA_ARGS__, { 0 } }
#define SINGLE(...) INSTANCES(NAMED(NULL, __VA_ARGS__))

/* On APUs hwmon has the fraction of a watt wrong, so the table's mean comes before its instant. */
#define APU_POWER                                                                   \
    TABLE(field, APU_SOCKET_POWER, AS_IS, .only = CHIP_SOCKET_POWER_IN_WATTS),      \
    TABLE(field, APU_SOCKET_POWER, MILLI, .unless = CHIP_SOCKET_POWER_IN_WATTS | CHIP_POWER_OVERFLOWS)
#define HWMON_POWER(name) FILED(file, name, MICRO, .unless = CHIP_RAPHAEL)
#define AVERAGE_POWER TABLE(field, AVERAGE_POWER, AS_IS), HWMON_POWER(AVERAGE_POWER)

#define EDGE \
    TABLE(field, EDGE_TEMPERATURE, AS_IS), TABLE(field, APU_GFX_TEMPERATURE, CENTI), \
    FILED(file, EDGE_TEMPERATURE, MILLI)
#define HOTSPOT TABLE(field, HOTSPOT_TEMPERATURE, AS_IS), FILED(file, HOTSPOT_TEMPERATURE, MILLI)

/* "gpu" is the sensor of temperature_celsius. */
#define THERMAL_LIMITS(limit) INSTANCES(                                                            \
    NAMED("gpu", SETTING(file, EDGE_##limit, MILLI), SETTING(file, HOTSPOT_##limit, MILLI)),        \
    NAMED("edge", SETTING(file, EDGE_##limit, MILLI)),                                              \
    NAMED("hotspot", SETTING(file, HOTSPOT_##limit, MILLI)),                                        \
    NAMED("memory", SETTING(file, MEMORY_##limit, MILLI)))

#define CLOCK(name, unlisted_on)                                                                    \
    TABLE(field, name, MEGA), TABLE(field, AVERAGE_##name, MEGA),                                   \
    FILED(current_level, name##_LEVELS, AS_IS, .unless = (unlisted_on))

/* The tables of other APUs repeat the memory's clock in these fields. */
#define FABRIC_CLOCK                                                                                \
    TABLE(field, FCLK, MEGA, .only = CHIP_RENOIR), TABLE(field, AVERAGE_FCLK, MEGA, .only = CHIP_STRIX), \
    FILED(current_level, FCLK_LEVELS, AS_IS)

#define BITS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))
#define THROTTLE_BITS(bits) TABLE(throttle_bits, COMMON_THROTTLE_MASK, AS_IS, .argument = (bits))

#define SLOT(origin)                                                                                \
    origin(hidden_slot_link, PCIE_LEVELS, AS_IS, .only = CHIP_RDNA), { amd_read_slot_link, ORIGIN_FILE }

const struct quantity *const amd_quantities[METRIC_COUNT] = {
    [METRIC_POWER] = SINGLE(
        TABLE(field, CURRENT_POWER, AS_IS), APU_POWER, HWMON_POWER(POWER), AVERAGE_POWER),
    [METRIC_POWER_AVERAGE] = SINGLE(APU_POWER, AVERAGE_POWER),
    [METRIC_POWER_RAIL] = INSTANCES(
        NAMED("apu", TABLE(field, APU_PACKAGE_POWER, MILLI)),
        NAMED("gfx", TABLE(field, APU_GFX_POWER, MILLI, .unless = CHIP_POWER_OVERFLOWS)),
        NAMED("soc", TABLE(field, APU_SOC_POWER, MILLI, .unless = CHIP_POWER_OVERFLOWS)),
        NAMED("cpu", TABLE(field, APU_CPU_POWER, MILLI)),
        NAMED("ipu", TABLE(field, APU_IPU_POWER, MILLI))),
    [METRIC_POWER_LIMIT] = SINGLE(SETTING(file, POWER_CAP, MICRO)),
    [METRIC_POWER_LIMIT_DEFAULT] = SINGLE(SETTING(file, POWER_CAP_DEFAULT, MICRO)),
    [METRIC_POWER_LIMIT_MIN] = SINGLE(SETTING(file, POWER_CAP_MIN, MICRO)),
    [METRIC_POWER_LIMIT_MAX] = SINGLE(SETTING(file, POWER_CAP_MAX, MICRO)),
    [METRIC_ENERGY] = SINGLE(TABLE(energy, ENERGY, .times = 0x1p-16, .over = 1)),
    [METRIC_VOLTAGE] = INSTANCES(
        NAMED("gfx", TABLE(field, GFX_VOLTAGE, MILLI), FILED(file, GFX_VOLTAGE, MILLI, .unless = CHIP_STRIX)),
        NAMED("soc", TABLE(field, SOC_VOLTAGE, MILLI), FILED(file, SOC_VOLTAGE, MILLI, .unless = CHIP_STRIX)),
        NAMED("memory", TABLE(field, MEMORY_VOLTAGE, MILLI)),
        NAMED("cpu", TABLE(field, CPU_VOLTAGE, MILLI))),

    [METRIC_TEMPERATURE] = SINGLE(EDGE, HOTSPOT),
    [METRIC_TEMPERATURE_EDGE] = SINGLE(EDGE),
    [METRIC_TEMPERATURE_HOTSPOT] = SINGLE(HOTSPOT),
    [METRIC_TEMPERATURE_MEMORY] = SINGLE(
        TABLE(field, MEMORY_TEMPERATURE, AS_IS), FILED(file, MEMORY_TEMPERATURE, MILLI)),
    [METRIC_TEMPERATURE_SENSOR] = INSTANCES(
        NAMED("vr_gfx", TABLE(nonzero_field, VRGFX_TEMPERATURE, AS_IS)),
        NAMED("vr_soc", TABLE(nonzero_field, VRSOC_TEMPERATURE, AS_IS)),
        NAMED("vr_memory", TABLE(nonzero_field, VRMEM_TEMPERATURE, AS_IS)),
        EACH("hbm", TABLE(nonzero_field, HBM_TEMPERATURE, AS_IS)),
        EACH("mid", TABLE(nonzero_field, MID_TEMPERATURE, AS_IS)),
        EACH("aid", TABLE(nonzero_field, AID_TEMPERATURE, AS_IS)),
        EACH("xcd", TABLE(nonzero_field, XCD_TEMPERATURE, AS_IS)),
        NAMED("soc", TABLE(nonzero_field, APU_SOC_TEMPERATURE, CENTI)),
        NAMED("skin", TABLE(nonzero_field, APU_SKIN_TEMPERATURE, CENTI)),
        EACH("cpu", TABLE(nonzero_field, APU_CORE_TEMPERATURE, CENTI)),
        EACH("cache", TABLE(nonzero_field, APU_L3_TEMPERATURE, CENTI))),
    [METRIC_TEMPERATURE_SLOWDOWN] = THERMAL_LIMITS(SLOWDOWN),
    [METRIC_TEMPERATURE_SHUTDOWN] = THERMAL_LIMITS(SHUTDOWN),

    /* The table has 0 both for a fan that rests and for none at all. */
    [METRIC_FAN_RPM] = INSTANCES(
        NAMED("0", FILED(file, FAN_RPM, AS_IS), TABLE(nonzero_field, FAN_RPM, AS_IS))),
    [METRIC_FAN_RATIO] = INSTANCES(NAMED("0", FILED(file, FAN_PWM, .times = 1, .over = 255))),
    [METRIC_FAN_MAX_RPM] = INSTANCES(NAMED("0", SETTING(file, FAN_MAX_RPM, AS_IS))),

    [METRIC_CLOCK_CORE] = SINGLE(
        TABLE(field_mean, XCD_GFXCLK, MEGA),
        TABLE(field, GFXCLK, MEGA, .unless = CHIP_RDNA3_ON),
        TABLE(field, AVERAGE_GFXCLK, MEGA),
        FILED(file, CORE_CLOCK, AS_IS),
        FILED(current_level, SCLK_LEVELS, AS_IS)),
    [METRIC_CLOCK_XCD] = INSTANCES(EACH("", TABLE(field, XCD_GFXCLK, MEGA))),
    [METRIC_CLOCK_MEMORY] = SINGLE(
        TABLE(field, FCLK, MEGA, .only = CHIP_RENOIR),
        TABLE(field, UCLK, MEGA, .unless = CHIP_RENOIR),
        TABLE(field, AVERAGE_UCLK, MEGA, .unless = CHIP_RDNA3_ON),
        FILED(file, MEMORY_CLOCK, AS_IS),
        FILED(current_level, MCLK_LEVELS, AS_IS)),
    [METRIC_CLOCK_DOMAIN] = INSTANCES(
        EACH("soc", CLOCK(SOCCLK, 0)),
        NAMED("fabric", FABRIC_CLOCK),
        EACH("vclk", CLOCK(VCLK, 0)),
        EACH("dclk", CLOCK(DCLK, CHIP_STRIX)),
        NAMED("display", FILED(current_level, DCEFCLK_LEVELS, AS_IS)),
        NAMED("vpe", TABLE(field, AVERAGE_VPECLK, MEGA)),
        NAMED("ipu", TABLE(field, AVERAGE_IPUCLK, MEGA)),
        EACH("cpu", TABLE(field, CORECLK, MEGA))),
    [METRIC_CLOCK_CORE_MAX] = SINGLE(
        SETTING(highest_level, SCLK_LEVELS, AS_IS), { amd_read_kfd_max_clock, ORIGIN_SETTING, MEGA }),
    [METRIC_CLOCK_MEMORY_MAX] = SINGLE(SETTING(highest_level, MCLK_LEVELS, AS_IS)),

    [METRIC_THROTTLE_STATE] = INSTANCES(
        NAMED(CAUSE_POWER, THROTTLE_BITS(BITS(0, 7)), TABLE(limit_state, POWER_TICKS, AS_IS)),
        NAMED(CAUSE_CURRENT, THROTTLE_BITS(BITS(16, 23))),
        NAMED(CAUSE_THERMAL,
              THROTTLE_BITS(BITS(32, 47)), TABLE(limit_state, SOCKET_HEAT_TICKS, AS_IS)),
        NAMED(CAUSE_THERMAL_HARDWARE,
              THROTTLE_BITS(BITS(46, 47)), TABLE(limit_state, PROCHOT_TICKS, AS_IS)),
        NAMED(CAUSE_THERMAL_MEMORY,
              THROTTLE_BITS(BITS(34, 34)), TABLE(limit_state, MEMORY_HEAT_TICKS, AS_IS)),
        NAMED(CAUSE_THERMAL_REGULATOR,
              THROTTLE_BITS(BITS(38, 41) | BITS(44, 45)), TABLE(limit_state, REGULATOR_HEAT_TICKS, AS_IS))),
    [METRIC_THROTTLE_TIME] = INSTANCES(
        NAMED(CAUSE_POWER, TABLE(limit_time, POWER_TICKS, MILLI)),
        NAMED(CAUSE_THERMAL, TABLE(limit_time, SOCKET_HEAT_TICKS, MILLI)),
        NAMED(CAUSE_THERMAL_HARDWARE, TABLE(limit_time, PROCHOT_TICKS, MILLI)),
        NAMED(CAUSE_THERMAL_MEMORY, TABLE(limit_time, MEMORY_HEAT_TICKS, MILLI)),
        NAMED(CAUSE_THERMAL_REGULATOR, TABLE(limit_time, REGULATOR_HEAT_TICKS, MILLI))),
    [METRIC_THROTTLE_MASK] = SINGLE(
        TABLE(exact_field, COMMON_THROTTLE_MASK, AS_IS), TABLE(exact_field, CHIP_THROTTLE_MASK, AS_IS)),

    /* An APU's unit of activity depends on its firmware, which the kernel's files allow for. */
    [METRIC_UTILIZATION] = SINGLE(
        TABLE(field, GFX_ACTIVITY, CENTI),
        FILED(file, GPU_BUSY, CENTI),
        TABLE(apu_activity, APU_GFX_ACTIVITY, AS_IS),
        TABLE(field_mean, XCD_BUSY, CENTI, .only = CHIP_PARTITION)),
    [METRIC_UTILIZATION_XCD] = INSTANCES(EACH("", TABLE(xcd_busy, XCD_BUSY, CENTI))),
    [METRIC_MEMORY_ACTIVITY] = SINGLE(
        TABLE(field, MEMORY_ACTIVITY, CENTI), FILED(file, MEMORY_BUSY, CENTI)),
    [METRIC_MULTIMEDIA_ACTIVITY] = SINGLE(
        TABLE(field, MULTIMEDIA_ACTIVITY, CENTI),
        FILED(file, VCN_BUSY, CENTI),
        TABLE(apu_activity, APU_MULTIMEDIA_ACTIVITY, AS_IS)),
    [METRIC_VCN_ACTIVITY] = INSTANCES(EACH("", TABLE(engine_busy, VCN_BUSY, CENTI))),
    [METRIC_JPEG_ACTIVITY] = INSTANCES(EACH("", TABLE(engine_busy, JPEG_BUSY, CENTI))),

    [METRIC_MEMORY_TOTAL] = SINGLE(
        SETTING(file, VRAM_TOTAL, AS_IS), { amd_read_kfd_memory, ORIGIN_SETTING, AS_IS }),
    [METRIC_MEMORY_USED] = SINGLE(FILED(file, VRAM_USED, AS_IS)),
    [METRIC_MEMORY_FREE] = SINGLE(FILED(free_memory, VRAM_USED, AS_IS)),
    [METRIC_SYSTEM_MEMORY_TOTAL] = SINGLE(SETTING(file, GTT_TOTAL, AS_IS)),
    [METRIC_SYSTEM_MEMORY_USED] = SINGLE(FILED(file, GTT_USED, AS_IS)),

    [METRIC_PCIE_WIDTH] = SINGLE(TABLE(nonzero_field, PCIE_WIDTH, AS_IS), SLOT(FILED)),
    [METRIC_PCIE_WIDTH_MAX] = SINGLE(SLOT(SETTING)),
    [METRIC_PCIE_SPEED] = SINGLE(
        TABLE(nonzero_field, PCIE_SPEED, .times = 1e8, .over = 1), SLOT(FILED)),
    [METRIC_PCIE_SPEED_MAX] = SINGLE(SLOT(SETTING)),
    [METRIC_PCIE_BANDWIDTH] = SINGLE(TABLE(exact_field, PCIE_BANDWIDTH, AS_IS)),
    [METRIC_PCIE_BANDWIDTH_SUM] = SINGLE(TABLE(exact_field, PCIE_BANDWIDTH_SUM, AS_IS)),
    [METRIC_PCIE_REPLAYS] = SINGLE(
        TABLE(exact_field, PCIE_REPLAYS, AS_IS), SETTING(file, PCIE_REPLAYS, AS_IS)),
    [METRIC_PCIE_ERRORS] = INSTANCES(
        NAMED("recovery", TABLE(exact_field, PCIE_RECOVERIES, AS_IS)),
        NAMED("peer_recovery", TABLE(exact_field, PCIE_PEER_RECOVERIES, AS_IS)),
        NAMED("replay_rollover", TABLE(exact_field, PCIE_REPLAY_ROLLOVERS, AS_IS)),
        NAMED("nak_sent", TABLE(exact_field, PCIE_NAKS_SENT, AS_IS)),
        NAMED("nak_received", TABLE(exact_field, PCIE_NAKS_RECEIVED, AS_IS))),

    [METRIC_LINK_UP] = INSTANCES(EACH("", TABLE(link_up, XGMI_STATUS, AS_IS))),
    [METRIC_LINK_WIDTH] = SINGLE(TABLE(nonzero_field, XGMI_WIDTH, AS_IS)),
    [METRIC_LINK_LANE_SPEED] = SINGLE(TABLE(nonzero_field, XGMI_SPEED, .times = 1e9, .over = 1)),
    [METRIC_LINK_SPEED] = INSTANCES(EACH("", TABLE(link_speed, XGMI_STATUS, .times = 1e9, .over = 8))),
    [METRIC_LINK_TRANSMIT] = INSTANCES(EACH("", TABLE(link_bytes, XGMI_WRITTEN, KIBI))),
    [METRIC_LINK_RECEIVE] = INSTANCES(EACH("", TABLE(link_bytes, XGMI_READ, KIBI))),
};

/* clang-format on */

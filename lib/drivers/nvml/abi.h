/*
 * The little of NVML that we use, declared here so that the project builds with no SDK. Each name
 * is nvml.h's own, respelt: NV_ for NVML_, and lower case for types. A test holds the two together.
 */
#pragma once

#include <stdint.h>

enum {
    NV_SUCCESS = 0,
    NV_ERROR_UNINITIALIZED = 1,
    NV_ERROR_INVALID_ARGUMENT = 2,
    NV_ERROR_NOT_SUPPORTED = 3,
    NV_ERROR_NO_PERMISSION = 4,
    NV_ERROR_NOT_FOUND = 6,
    NV_ERROR_INSUFFICIENT_SIZE = 7,
    NV_ERROR_DRIVER_NOT_LOADED = 9,
    NV_ERROR_TIMEOUT = 10,
    NV_ERROR_FUNCTION_NOT_FOUND = 13,
    NV_ERROR_GPU_IS_LOST = 15,
    NV_ERROR_RESET_REQUIRED = 16,
    NV_ERROR_OPERATING_SYSTEM = 17,
    NV_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NV_ERROR_MEMORY = 20,
    NV_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NV_ERROR_DEPRECATED = 26,
    NV_ERROR_GPU_NOT_FOUND = 28,
    NV_ERROR_UNKNOWN = 999,
};

enum {
    NV_INIT_FLAG_NO_ATTACH = 2,
    NV_DEVICE_ARCH_BLACKWELL = 10,
    NV_DEVICE_MIG_ENABLE = 1,
    NV_DEVICE_NAME_V2_BUFFER_SIZE = 96, /* No text is longer. */
    NV_EVENT_TYPE_XID_CRITICAL_ERROR = 8,
    NV_NVLINK_DEVICE_TYPE_SWITCH = 2,
    NV_NVLINK_MAX_LINKS = 36,
    NV_GPM_SUPPORT_VERSION = 1,
    NV_GPM_METRICS_GET_VERSION = 1,
};

enum {
    NV_BRAND_QUADRO = 1,
    NV_BRAND_TESLA = 2,
    NV_BRAND_GRID = 4,
    NV_BRAND_GEFORCE = 5,
    NV_BRAND_TITAN = 6,
    NV_BRAND_QUADRO_RTX = 12,
    NV_BRAND_NVIDIA_RTX = 13,
    NV_BRAND_NVIDIA = 14,
};

enum {
    NV_NVLINK_STATE_INACTIVE,
    NV_NVLINK_STATE_ACTIVE,
    NV_NVLINK_STATE_SLEEP,
    NV_NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED,
};

enum { NV_CLOCK_GRAPHICS, NV_CLOCK_SM, NV_CLOCK_MEM, NV_CLOCK_VIDEO };
enum { NV_PCIE_UTIL_TX_BYTES, NV_PCIE_UTIL_RX_BYTES };
enum { NV_POWER_SCOPE_MODULE = 1, NV_POWER_SCOPE_MEMORY };

enum { NV_MEMORY_ERROR_TYPE_CORRECTED, NV_MEMORY_ERROR_TYPE_UNCORRECTED };
enum { NV_VOLATILE_ECC, NV_AGGREGATE_ECC };
enum { NV_MEMORY_LOCATION_DEVICE_MEMORY = 2 };
enum { NV_PERF_POLICY_POWER, NV_PERF_POLICY_THERMAL };

enum {
    NV_TEMPERATURE_THRESHOLD_SHUTDOWN,
    NV_TEMPERATURE_THRESHOLD_SLOWDOWN,
    NV_TEMPERATURE_THRESHOLD_MEM_MAX,
    NV_TEMPERATURE_THRESHOLD_GPU_MAX,
};

enum {
    NV_CLOCKS_EVENT_REASON_SW_POWER_CAP = 0x04,
    NV_CLOCKS_THROTTLE_REASON_HW_SLOWDOWN = 0x08,
    NV_CLOCKS_EVENT_REASON_SYNC_BOOST = 0x10,
    NV_CLOCKS_EVENT_REASON_SW_THERMAL_SLOWDOWN = 0x20,
    NV_CLOCKS_THROTTLE_REASON_HW_THERMAL_SLOWDOWN = 0x40,
    NV_CLOCKS_THROTTLE_REASON_HW_POWER_BRAKE_SLOWDOWN = 0x80,
};

enum {
    NV_GPU_RECOVERY_ACTION_GPU_RESET = 1,
    NV_GPU_RECOVERY_ACTION_NODE_REBOOT = 2,
    NV_GPU_RECOVERY_ACTION_DRAIN_P2P = 3,
    NV_GPU_RECOVERY_ACTION_DRAIN_AND_RESET = 4,
    NV_GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN = 5,
    NV_GPU_RECOVERY_ACTION_BUS_RESET = 6,
    NV_GPU_RECOVERY_ACTION_SYSTEM_REBOOT = 7,
};

enum {
    NV_GPU_FABRIC_STATE_NOT_SUPPORTED = 0,
    NV_GPU_FABRIC_STATE_NOT_STARTED = 1,
    NV_GPU_FABRIC_STATE_IN_PROGRESS = 2,
    NV_GPU_FABRIC_STATE_COMPLETED = 3,
    NV_GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY = 2,
    NV_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY = 3,
    NV_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW = 3,
    NV_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE = 1,
};

enum {
    NV_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
    NV_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
    NV_FI_DEV_ECC_SBE_AGG_TOTAL = 5,
    NV_FI_DEV_ECC_DBE_AGG_TOTAL = 6,
    NV_FI_DEV_ECC_SBE_VOL_DEV = 11,
    NV_FI_DEV_ECC_DBE_VOL_DEV = 12,
    NV_FI_DEV_RETIRED_SBE = 29,
    NV_FI_DEV_RETIRED_DBE = 30,
    NV_FI_DEV_RETIRED_PENDING = 31,
    NV_FI_DEV_PERF_POLICY_POWER = 74,
    NV_FI_DEV_PERF_POLICY_THERMAL = 75,
    NV_FI_DEV_PERF_POLICY_SYNC_BOOST = 76,
    NV_FI_DEV_PERF_POLICY_BOARD_LIMIT = 77,
    NV_FI_DEV_PERF_POLICY_LOW_UTILIZATION = 78,
    NV_FI_DEV_PERF_POLICY_RELIABILITY = 79,
    NV_FI_DEV_MEMORY_TEMP = 82,
    NV_FI_DEV_NVLINK_LINK_COUNT = 91,
    NV_FI_DEV_PCIE_REPLAY_COUNTER = 94,
    NV_FI_DEV_PCIE_REPLAY_ROLLOVER_COUNTER = 95,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138,
    NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139,
    NV_FI_DEV_REMAPPED_COR = 142,
    NV_FI_DEV_REMAPPED_UNC = 143,
    NV_FI_DEV_REMAPPED_PENDING = 144,
    NV_FI_DEV_REMAPPED_FAILURE = 145,
    NV_FI_DEV_NVLINK_ERROR_DL_REPLAY = 161,
    NV_FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162,
    NV_FI_DEV_NVLINK_ERROR_DL_CRC = 163,
    NV_FI_DEV_NVLINK_GET_SPEED = 164,
    NV_FI_DEV_NVLINK_GET_STATE = 165,
    NV_FI_DEV_PCIE_L0_TO_RECOVERY_COUNTER = 169,
    NV_FI_DEV_PCIE_COUNT_NAKS_RECEIVED = 174,
    NV_FI_DEV_PCIE_COUNT_NAKS_SENT = 177,
    NV_FI_DEV_POWER_AVERAGE = 185,
    NV_FI_DEV_POWER_INSTANT = 186,
    NV_FI_DEV_NVLINK_COUNT_XMIT_BYTES = 202,
    NV_FI_DEV_NVLINK_COUNT_RCV_BYTES = 204,
    NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS = 214,
    NV_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS = 215,
    NV_FI_DEV_NVLINK_COUNT_EFFECTIVE_ERRORS = 219,
    NV_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS = 221,
    NV_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
    NV_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN = 269,
    NV_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN = 270,
    NV_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN = 271,
};

enum {
    NV_GPM_METRIC_GRAPHICS_UTIL = 1,
    NV_GPM_METRIC_SM_UTIL = 2,
    NV_GPM_METRIC_SM_OCCUPANCY = 3,
    NV_GPM_METRIC_ANY_TENSOR_UTIL = 5,
    NV_GPM_METRIC_DRAM_BW_UTIL = 10,
    NV_GPM_METRIC_FP64_UTIL = 11,
    NV_GPM_METRIC_FP32_UTIL = 12,
    NV_GPM_METRIC_FP16_UTIL = 13,
    NV_GPM_METRIC_PCIE_TX_PER_SEC = 20,
    NV_GPM_METRIC_PCIE_RX_PER_SEC = 21,
    NV_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC = 60,
    NV_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC = 61,
};

enum {
    NV_VALUE_TYPE_DOUBLE,
    NV_VALUE_TYPE_UNSIGNED_INT,
    NV_VALUE_TYPE_UNSIGNED_LONG,
    NV_VALUE_TYPE_UNSIGNED_LONG_LONG,
    NV_VALUE_TYPE_SIGNED_LONG_LONG,
    NV_VALUE_TYPE_SIGNED_INT,
    NV_VALUE_TYPE_UNSIGNED_SHORT,
};

/* What the first member of a versioned struct must hold. */
#define NVML_VERSION_OF(type, number) ((uint32_t)sizeof(struct type) | (uint32_t)(number) << 24)

union nvml_value {
    double d_val;
    int32_t si_val;
    uint32_t ui_val;
    uint64_t ull_val;
    int64_t sll_val;
    uint16_t us_val;
};

struct nvml_field_value {
    uint32_t field_id;
    uint32_t scope_id;
    int64_t timestamp;
    int64_t latency_usec;
    int32_t value_type;
    int32_t nvml_return;
    union nvml_value value;
};

struct nvml_pci_info {
    char bus_id_legacy[16];
    uint32_t domain;
    uint32_t bus;
    uint32_t device;
    uint32_t pci_device_id; /* The vendor is its low half. */
    uint32_t pci_sub_system_id;
    char bus_id[32];
};

struct nvml_utilization {
    uint32_t gpu;
    uint32_t memory;
};

struct nvml_violation_time {
    uint64_t reference_time;
    uint64_t violation_time;
};

struct nvml_memory {
    uint64_t total;
    uint64_t free;
    uint64_t used;
};

struct nvml_memory_v2 {
    uint32_t version;
    uint64_t total;
    uint64_t reserved;
    uint64_t free;
    uint64_t used;
};

struct nvml_temperature_v1 {
    uint32_t version;
    uint32_t sensor_type;
    int32_t temperature;
};

struct nvml_margin_temperature_v1 {
    uint32_t version;
    int32_t margin_temperature;
};

struct nvml_fan_speed_info_v1 {
    uint32_t version;
    uint32_t fan;
    uint32_t speed;
};

struct nvml_gpu_fabric_info {
    uint8_t cluster_uuid[16];
    int32_t status;
    uint32_t clique_id;
    uint8_t state;
};

struct nvml_gpu_fabric_info_v2 {
    uint32_t version;
    uint8_t cluster_uuid[16];
    int32_t status;
    uint32_t clique_id;
    uint8_t state;
    uint32_t health_mask;
};

struct nvml_gpu_fabric_info_v3 {
    uint32_t version;
    uint8_t cluster_uuid[16];
    int32_t status;
    uint32_t clique_id;
    uint8_t state;
    uint32_t health_mask;
    uint8_t health_summary;
};

struct nvml_process_info_v1 {
    uint32_t pid;
    uint64_t used_gpu_memory;
};

struct nvml_process_info_v2 {
    uint32_t pid;
    uint64_t used_gpu_memory;
    uint32_t gpu_instance_id;
    uint32_t compute_instance_id;
};

struct nvml_process_utilization_sample {
    uint32_t pid;
    uint64_t time_stamp;
    uint32_t sm_util;
    uint32_t mem_util;
    uint32_t enc_util;
    uint32_t dec_util;
};

struct nvml_grid_licensable_feature {
    uint32_t feature_code;
    uint32_t feature_state;
    char license_info[128];
    char product_name[128];
    uint32_t feature_enabled;
    uint32_t license_expiry[4];
};

struct nvml_grid_licensable_features {
    int32_t is_grid_license_supported;
    uint32_t licensable_features_count;
    struct nvml_grid_licensable_feature grid_licensable_features[3];
};

struct nvml_event_data {
    void *device;
    uint64_t event_type;
    uint64_t event_data;
    uint32_t gpu_instance_id;
    uint32_t compute_instance_id;
};

struct nvml_gpm_support {
    uint32_t version;
    uint32_t is_supported_device;
};

struct nvml_gpm_metric {
    uint32_t metric_id;
    int32_t nvml_return;
    double value;
    char *metric_info[3];
};

/* The library may write all of `metrics`, which grows with each driver under the same version. */
struct nvml_gpm_metrics_get {
    uint32_t version;
    uint32_t num_metrics;
    void *sample1;
    void *sample2;
    struct nvml_gpm_metric metrics[1024];
};

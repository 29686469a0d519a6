/* The part of DCGM's interface that is the same in libdcgm 3, libdcgm 4 and libixdcgm. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DCGM_VERSION(type, revision) ((uint32_t)sizeof(type) | (uint32_t)(revision) << 24)

/* A number from here on is blank: +0 no value, +1 not found, +2 unsupported, +3 no permission. */
#define DCGM_BLANK_INT32 INT64_C(0x7ffffff0)
#define DCGM_BLANK_INT64 INT64_C(0x7ffffffffffffff0)
#define DCGM_BLANK_DOUBLE 140737488355328.0

enum { BLANK_NO_VALUE, BLANK_NOT_FOUND, BLANK_UNSUPPORTED, BLANK_NO_PERMISSION };

enum dcgm_result {
    DCGM_OK = 0,
    DCGM_E_NOT_SUPPORTED = -6,
    DCGM_E_UNINITIALIZED = -10,
    DCGM_E_TIMEOUT = -11,
    DCGM_E_UNKNOWN_FIELD = -13,
    DCGM_E_NO_DATA = -14,
    DCGM_E_STALE_DATA = -15,
    DCGM_E_NOT_WATCHED = -16,
    DCGM_E_NO_PERMISSION = -17,
    DCGM_E_FUNCTION_NOT_FOUND = -20,
    DCGM_E_CONNECTION_NOT_VALID = -21,
    DCGM_E_GPU_NOT_SUPPORTED = -22,
    DCGM_E_REQUIRES_ROOT = -29,
    DCGM_E_MODULE_NOT_LOADED = -33,
    DCGM_E_PROFILING_NOT_SUPPORTED = -36,
};

enum {
    DCGM_FIELD_UUID = 54,
    DCGM_FIELD_MEMORY_TEMPERATURE = 140,
    DCGM_FIELD_UTILIZATION = 203,
    DCGM_FIELD_ENGINE_ACTIVE = 1001,
    DCGM_FIELD_SM_ACTIVE = 1002,
    DCGM_FIELD_SM_OCCUPANCY = 1003,
    DCGM_FIELD_DRAM_ACTIVE = 1005,
    DCGM_FIELD_FIRST_PROFILING = DCGM_FIELD_ENGINE_ACTIVE,
    DCGM_FIELD_LAST_PROFILING = 1012,
};

/* Each type of IXLink error has a field for each link. NVIDIA uses these ids for other things. */
enum { IXLINK_FIRST_FIELD = 1311, IXLINK_LAST_FIELD = 1358, IXLINK_COUNT = 6 };

enum { DCGM_ENTITY_GPU = 1, DCGM_ENTITY_GPU_INSTANCE = 4 };
enum { DCGM_MOST_GPUS = 32, DCGM_MOST_INSTANCES = 256 };
enum { DCGM_MODE_AUTO = 1, DCGM_GROUP_OF_NONE = 1, DCGM_FLAG_LIVE = 1 };

struct dcgm_entity {
    int32_t group;
    uint32_t id;
};

struct dcgm_connect_parameters {
    uint32_t version;
    uint32_t persist_after_disconnect;
    uint32_t timeout_ms;
    uint32_t is_unix_socket;
};

struct dcgm_embed_parameters {
    uint32_t version;
    int32_t mode;
    uintptr_t handle;
    const char *log_file;
    int32_t severity;
    uint32_t denied_count;
    uint32_t denied_modules[10];
};

struct dcgm_attributes {
    uint32_t version;
    char before[4144];
    char uuid[256];
    char after[816];
};

union dcgm_content {
    int64_t integer; /* For type 'i'. */
    double real;     /* For type 'd'. */
    char text[4096]; /* For type 's'. */
};

struct dcgm_value {
    uint32_t version;
    uint16_t field;
    uint16_t type;
    int32_t result;
    int64_t unix_us;
    union dcgm_content content;
};

struct dcgm_entity_value {
    uint32_t version;
    struct dcgm_entity entity;
    uint16_t field;
    uint16_t type;
    int32_t result;
    uint32_t unused;
    int64_t unix_us;
    union dcgm_content content;
};

/* Fields that the hardware counts together. Groups with one major id have to take turns. */
struct dcgm_metric_group {
    uint16_t major;
    uint16_t minor;
    uint32_t field_count;
    uint16_t fields[64];
};

struct dcgm_metric_groups {
    uint32_t version;
    uint32_t unused;
    uint32_t gpu;
    uint32_t count;
    struct dcgm_metric_group groups[10];
};

/* A size is part of a version word, so the library refuses a struct of any other. */
_Static_assert(DCGM_VERSION(struct dcgm_connect_parameters, 2) == 0x02000010, "connect");
_Static_assert(DCGM_VERSION(struct dcgm_embed_parameters, 1) == 0x01000048, "embed");
_Static_assert(DCGM_VERSION(struct dcgm_attributes, 3) == 0x03001464, "attributes");
_Static_assert(DCGM_VERSION(struct dcgm_value, 1) == 0x01001018, "value");
_Static_assert(DCGM_VERSION(struct dcgm_entity_value, 2) == 0x02001020, "entity value");
_Static_assert(DCGM_VERSION(struct dcgm_metric_groups, 3) == 0x03000560, "metric groups");

/* X(member, symbol, parameters). Each returns an enum dcgm_result. */
/* clang-format off */
#define DCGM_REQUIRED_FUNCTIONS(X) \
    X(init, dcgmInit, (void)) \
    X(connect, dcgmConnect_v2, \
      (const char *address, struct dcgm_connect_parameters *parameters, uintptr_t *handle)) \
    X(disconnect, dcgmDisconnect, (uintptr_t handle)) \
    X(start_embedded, dcgmStartEmbedded_v2, (struct dcgm_embed_parameters *parameters)) \
    X(stop_embedded, dcgmStopEmbedded, (uintptr_t handle)) \
    X(list_gpus, dcgmGetAllSupportedDevices, (uintptr_t handle, uint32_t *ids, int *count)) \
    X(get_attributes, dcgmGetDeviceAttributes, \
      (uintptr_t handle, uint32_t gpu, struct dcgm_attributes *attributes)) \
    X(create_group, dcgmGroupCreate, \
      (uintptr_t handle, int type, const char *name, uintptr_t *group)) \
    X(add_gpu, dcgmGroupAddDevice, (uintptr_t handle, uintptr_t group, uint32_t gpu)) \
    X(destroy_group, dcgmGroupDestroy, (uintptr_t handle, uintptr_t group)) \
    X(create_field_group, dcgmFieldGroupCreate, \
      (uintptr_t handle, int count, uint16_t *fields, const char *name, uintptr_t *field_group)) \
    X(destroy_field_group, dcgmFieldGroupDestroy, (uintptr_t handle, uintptr_t field_group)) \
    X(watch, dcgmWatchFields, \
      (uintptr_t handle, uintptr_t group, uintptr_t field_group, int64_t period_us, \
       double keep_seconds, int keep_samples)) \
    X(update, dcgmUpdateAllFields, (uintptr_t handle, int wait)) \
    X(get_gpu_values, dcgmGetLatestValuesForFields, \
      (uintptr_t handle, int gpu, uint16_t *fields, unsigned count, struct dcgm_value *values))

/* Iluvatar declares these, but none of its own programs calls them. */
#define DCGM_OPTIONAL_FUNCTIONS(X) \
    X(unwatch, dcgmUnwatchFields, (uintptr_t handle, uintptr_t group, uintptr_t field_group)) \
    X(get_metric_groups, dcgmProfGetSupportedMetricGroups, \
      (uintptr_t handle, struct dcgm_metric_groups *groups)) \
    X(list_entities, dcgmGetEntityGroupEntities, \
      (uintptr_t handle, int entity_group, uint32_t *ids, int *count, unsigned flags)) \
    X(add_entity, dcgmGroupAddEntity, \
      (uintptr_t handle, uintptr_t group, int entity_group, uint32_t id)) \
    X(get_entity_values, dcgmEntityGetLatestValues, \
      (uintptr_t handle, int entity_group, int id, uint16_t *fields, unsigned count, \
       struct dcgm_value *values)) \
    X(query_entities, dcgmEntitiesGetLatestValues, \
      (uintptr_t handle, struct dcgm_entity *entities, unsigned entity_count, uint16_t *fields, \
       unsigned field_count, unsigned flags, struct dcgm_entity_value *values))
/* clang-format on */

struct dcgm_functions {
#define MEMBER(member, symbol, parameters) int(*member) parameters; /* NOLINT(*-parentheses) */
    DCGM_REQUIRED_FUNCTIONS(MEMBER)
    DCGM_OPTIONAL_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* Call a function that the library may lack. */
#define DCGM_TRY(function, ...) ((function) ? (function)(__VA_ARGS__) : DCGM_E_FUNCTION_NOT_FOUND)

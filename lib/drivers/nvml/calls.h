/* Calling a library that speaks NVML, and making sense of what it writes back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "drivers/nvml/abi.h"
#include "model/pci.h"

enum nvml_vendors { NVML_NVIDIA = 1, NVML_ILUVATAR = 2, NVML_BOTH = 3 };

enum { NVML_MOST_FANS = 8, NVML_TEXT_SIZE = NV_DEVICE_NAME_V2_BUFFER_SIZE + 1 };

/* A getter takes a device and at most one number, and fills in its output. */
enum nvml_call {
    CALL_NONE,
#define FUNCTION(...)
#define GETTER(id, ...) CALL_##id,
#include "drivers/nvml/calls.def"
#undef FUNCTION
#undef GETTER
    CALL_COUNT
};

/* Each returns an NVML result, and is NULL if the library lacks it. */
struct nvml_api {
#define FUNCTION(member, vendors, parameters, ...) int(*member) parameters; /* NOLINT */
#define GETTER(...)
#include "drivers/nvml/calls.def"
#undef FUNCTION
#undef GETTER
    void (*getters[CALL_COUNT])(void);
};

/* For an entry point that may be missing. */
#define NVML_TRY(function, ...) ((function) ? (function)(__VA_ARGS__) : NV_ERROR_FUNCTION_NOT_FOUND)

union nvml_output {
    char text[NVML_TEXT_SIZE];
    uint32_t u32[4];
    uint64_t u64;
    struct nvml_pci_info pci_info;
    struct nvml_utilization utilization;
    struct nvml_violation_time violation_time;
    struct nvml_memory memory;
    struct nvml_memory_v2 memory_v2;
    struct nvml_temperature_v1 temperature_v1;
    struct nvml_margin_temperature_v1 margin_temperature_v1;
    struct nvml_fan_speed_info_v1 fan_speed_info_v1;
    struct nvml_gpm_support gpm_support;
    struct nvml_gpu_fabric_info gpu_fabric_info;
    struct nvml_gpu_fabric_info_v3 gpu_fabric_info_v3;
};

/* Where a number is in an output. */
struct nvml_member {
    uint8_t offset;
    uint8_t size;
    bool is_signed;
};

#define NVML_MEMBER(name)                                                                 \
    {                                                                                     \
        offsetof(union nvml_output, name), sizeof(((union nvml_output *)0)->name),        \
            __builtin_types_compatible_p(__typeof__(((union nvml_output *)0)->name), int) \
    }

/* A getter's parameters after the device. */
enum nvml_form {
    FORM_PLAIN,     /* (output *) */
    FORM_SELECTING, /* (unsigned argument, output *) */
    FORM_FAN,       /* (output *), with the argument inside. */
    FORM_PAIR,      /* (unsigned *, unsigned *) */
    FORM_FOUR,      /* (unsigned *, unsigned *, unsigned *, unsigned *) */
    FORM_ECC,       /* (type, counter, output *), both from NVML_ECC_ARGUMENT(). */
    FORM_ECC_AT,    /* (type, counter, location, output *), of device memory. */
    FORM_TEXT,      /* (char *, unsigned size) */
    FORM_LIST,      /* (unsigned *count, record *) */
};

#define NVML_ECC_ARGUMENT(type, counter) (NV_MEMORY_ERROR_TYPE_##type + 2 * NV_##counter##_ECC)

struct nvml_getter {
    const char *symbols[2];
    enum nvml_vendors vendors;
    enum nvml_form form;
    unsigned argument_count; /* Its argument, if it takes one, is below this. */
    uint32_t version;        /* What its output must start with, or 0. */

    /* The numbers that it gives, side by side. None if the output has a layout of its own. */
    struct nvml_member first;
    unsigned number_count;
};

extern const struct nvml_getter nvml_getters[CALL_COUNT];

void nvml_api_resolve(struct nvml_api *api, void *library, enum nvml_vendors vendor);

/* These return NVML's result. Text comes back ended, and with an error if it was not. */
int nvml_get(const struct nvml_api *api, void *device, enum nvml_call call, unsigned argument,
             union nvml_output *output);
int nvml_get_list(const struct nvml_api *api, void *device, enum nvml_call call, unsigned *count,
                  void *records);

/* Whether it is a vGPU that holds a licence. */
int nvml_get_licence(const struct nvml_api *api, void *device, bool *licensed);

/* Set the ids and scopes first. Afterwards each field has its own result. */
void nvml_get_fields(const struct nvml_api *api, void *device, struct nvml_field_value *fields,
                     size_t count);

/* What an NVML result means for a reading. It notes a shortage, as os/shortage.h has it. */
int nvml_status(int result);

/* A member's bits, widened. */
uint64_t nvml_output_get_bits(const union nvml_output *output, struct nvml_member member);

/* These are false for a sentinel: all ones, at the width of an unsigned value. */
bool nvml_output_get_number(const union nvml_output *output, struct nvml_member member,
                            int64_t *number);
bool nvml_field_get_number(const struct nvml_field_value *field, int64_t *number);

/* False, with `address` empty, if it holds none. */
bool nvml_pci_get_address(const struct nvml_pci_info *info, char address[PCI_TEXT_SIZE]);

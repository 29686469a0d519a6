#include "drivers/nvml/calls.h"

#include <gpugauge.h>
#include <string.h>

#include "os/error.h"
#include "os/machine.h"
#include "os/text.h"

#define PLAIN .form = FORM_PLAIN
#define SELECTING(count) .form = FORM_SELECTING, .argument_count = (count)
#define FAN .form = FORM_FAN, .argument_count = NVML_MOST_FANS
#define PAIR .form = FORM_PAIR
#define FOUR .form = FORM_FOUR
#define ECC .form = FORM_ECC, .argument_count = 4
#define ECC_AT .form = FORM_ECC_AT, .argument_count = 2
#define TEXT .form = FORM_TEXT
#define LIST .form = FORM_LIST

#define NUMBERS(member, count) .first = NVML_MEMBER(member), .number_count = (count)
#define U32 NUMBERS(u32[0], 1)
#define TWO_U32 NUMBERS(u32[0], 2)
#define FOUR_U32 NUMBERS(u32[0], 4)
#define U64 NUMBERS(u64, 1)
#define OWN .number_count = 0
#define RECORD(type, member, count) NUMBERS(type.member, count) /* NOLINT */
#define VERSIONED(type, number, member, count) \
    .version = NVML_VERSION_OF(nvml_##type, number), RECORD(type, member, count)
#define FABRIC(type, number) .version = NVML_VERSION_OF(nvml_##type, number)
#define GPM_SUPPORT .version = NV_GPM_SUPPORT_VERSION, RECORD(gpm_support, is_supported_device, 1)

const struct nvml_getter nvml_getters[CALL_COUNT] = {
#define FUNCTION(...)
#define GETTER(id, vendors_, form, output, ...) \
    [CALL_##id] = { .symbols = { __VA_ARGS__ }, .vendors = NVML_##vendors_, form, output },
#include "drivers/nvml/calls.def"
#undef FUNCTION
#undef GETTER
};

static const struct entry_point {
    size_t offset;
    enum nvml_vendors vendors;
    const char *symbols[2];
} entry_points[] = {
#define ENTRY_POINT(member, vendors, ...) \
    { offsetof(struct nvml_api, member), vendors, { __VA_ARGS__ } },
#define FUNCTION(member, vendors, parameters, ...) ENTRY_POINT(member, NVML_##vendors, __VA_ARGS__)
#define GETTER(id, vendors, form, output, ...) \
    ENTRY_POINT(getters[CALL_##id], NVML_##vendors, __VA_ARGS__)
#include "drivers/nvml/calls.def"
#undef FUNCTION
#undef GETTER
};

void nvml_api_resolve(struct nvml_api *api, void *library, enum nvml_vendors vendor)
{
    for (size_t i = 0; i < ARRAY_LEN(entry_points); i++) {
        const struct entry_point *entry = &entry_points[i];
        const struct library_symbol names[] = { { entry->symbols[0], entry->offset },
                                                { entry->symbols[1], entry->offset } };

        if (entry->vendors & vendor)
            library_resolve(library, names, names[1].name ? 2 : 1, api);
    }
}

typedef int plain_getter(void *device, void *output);
typedef int selecting_getter(void *device, unsigned argument, void *output);
typedef int pair_getter(void *device, unsigned *first, void *second);
typedef int four_getter(void *device, unsigned *first, unsigned *second, unsigned *third,
                        unsigned *fourth);
typedef int ecc_getter(void *device, unsigned type, unsigned counter, void *output);
typedef int ecc_at_getter(void *device, unsigned type, unsigned counter, unsigned location,
                          void *output);
typedef int text_getter(void *device, char *text, unsigned size);

static int get_text(text_getter *getter, void *device, char text[NVML_TEXT_SIZE])
{
    int result = getter(device, text, NVML_TEXT_SIZE - 1);

    if (!result && !memchr(text, '\0', NVML_TEXT_SIZE - 1))
        result = NV_ERROR_UNKNOWN;
    if (result)
        text[0] = '\0';
    return result;
}

int nvml_get(const struct nvml_api *api, void *device, enum nvml_call call, unsigned argument,
             union nvml_output *output)
{
    void (*getter)(void) = api->getters[call];

    memset(output, 0, sizeof(*output));
    if (!getter)
        return NV_ERROR_FUNCTION_NOT_FOUND;
    output->u32[0] = nvml_getters[call].version;
    switch (nvml_getters[call].form) {
    case FORM_SELECTING:
        return ((selecting_getter *)getter)(device, argument, output);
    case FORM_FAN:
        output->fan_speed_info_v1.fan = argument;
        return ((plain_getter *)getter)(device, output);
    case FORM_PAIR:
        return ((pair_getter *)getter)(device, &output->u32[0], &output->u32[1]);
    case FORM_FOUR:
        return ((four_getter *)getter)(device, &output->u32[0], &output->u32[1], &output->u32[2],
                                       &output->u32[3]);
    case FORM_ECC:
        return ((ecc_getter *)getter)(device, argument % 2, argument / 2, output);
    case FORM_ECC_AT:
        return ((ecc_at_getter *)getter)(device, argument % 2, argument / 2,
                                         NV_MEMORY_LOCATION_DEVICE_MEMORY, output);
    case FORM_TEXT:
        return get_text((text_getter *)getter, device, output->text);
    default:
        return ((plain_getter *)getter)(device, output);
    }
}

int nvml_get_list(const struct nvml_api *api, void *device, enum nvml_call call, unsigned *count,
                  void *records)
{
    return NVML_TRY((pair_getter *)api->getters[call], device, count, records);
}

int nvml_get_licence(const struct nvml_api *api, void *device, bool *licensed)
{
    struct nvml_grid_licensable_features features = { 0 };
    int result = NVML_TRY(api->get_licences, device, &features);
    size_t count =
        MIN(features.licensable_features_count, ARRAY_LEN(features.grid_licensable_features));

    *licensed = false;
    for (size_t i = 0; features.is_grid_license_supported && i < count; i++)
        *licensed = *licensed || features.grid_licensable_features[i].feature_state != 0;
    return result;
}

void nvml_get_fields(const struct nvml_api *api, void *device, struct nvml_field_value *fields,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) /* One that the library skips must not read as 0. */
        fields[i].nvml_return = NV_ERROR_UNKNOWN;

    int result = NVML_TRY(api->get_fields, device, (int)count, fields);

    for (size_t i = 0; result && i < count; i++) {
        if (fields[i].nvml_return == NV_SUCCESS || fields[i].nvml_return == NV_ERROR_UNKNOWN)
            fields[i].nvml_return = result;
    }
}

int nvml_status(int result)
{
    switch (result) {
    case NV_SUCCESS:
        return GPUGAUGE_OK;
    case NV_ERROR_INVALID_ARGUMENT: /* How a driver meets a sensor or field that is new to it. */
    case NV_ERROR_NOT_SUPPORTED:
    case NV_ERROR_FUNCTION_NOT_FOUND:
    case NV_ERROR_ARGUMENT_VERSION_MISMATCH:
    case NV_ERROR_DEPRECATED:
        return GPUGAUGE_E_UNSUPPORTED;
    case NV_ERROR_NO_PERMISSION:
    case NV_ERROR_OPERATING_SYSTEM: /* A cgroup keeps us from the device. */
        return GPUGAUGE_E_PERMISSION;
    case NV_ERROR_UNINITIALIZED:
    case NV_ERROR_DRIVER_NOT_LOADED:
    case NV_ERROR_GPU_IS_LOST:
    case NV_ERROR_RESET_REQUIRED:
    case NV_ERROR_LIB_RM_VERSION_MISMATCH:
    case NV_ERROR_GPU_NOT_FOUND:
        return GPUGAUGE_E_LOST;
    case NV_ERROR_TIMEOUT:
        return GPUGAUGE_E_TIMEOUT;
    case NV_ERROR_MEMORY:
        shortage_note(ENOMEM);
        return GPUGAUGE_E_INVALID;
    default:
        return GPUGAUGE_E_INVALID;
    }
}

uint64_t nvml_output_get_bits(const union nvml_output *output, struct nvml_member member)
{
    uint32_t narrow;
    uint64_t wide;

    memcpy(&narrow, (const char *)output + member.offset, sizeof(narrow));
    memcpy(&wide, (const char *)output + member.offset, sizeof(wide));
    if (member.size == sizeof(wide))
        return wide;
    return member.is_signed ? (uint64_t)(int32_t)narrow : narrow;
}

static bool take_unsigned(uint64_t bits, size_t size, int64_t *number)
{
    *number = (int64_t)bits;
    return bits != UINT64_MAX >> (64 - 8 * size) && *number >= 0;
}

bool nvml_output_get_number(const union nvml_output *output, struct nvml_member member,
                            int64_t *number)
{
    return take_unsigned(nvml_output_get_bits(output, member), member.size, number) ||
           member.is_signed;
}

bool nvml_field_get_number(const struct nvml_field_value *field, int64_t *number)
{
    const union nvml_value *value = &field->value;

    switch (field->value_type) {
    case NV_VALUE_TYPE_DOUBLE:
        if (!(__builtin_fabs(value->d_val) < 9e18))
            return false;
        *number = (int64_t)value->d_val;
        return true;
    case NV_VALUE_TYPE_UNSIGNED_SHORT:
        return take_unsigned(value->us_val, sizeof(value->us_val), number);
    case NV_VALUE_TYPE_UNSIGNED_INT:
        return take_unsigned(value->ui_val, sizeof(value->ui_val), number);
    case NV_VALUE_TYPE_UNSIGNED_LONG:
    case NV_VALUE_TYPE_UNSIGNED_LONG_LONG:
        return take_unsigned(value->ull_val, sizeof(value->ull_val), number);
    case NV_VALUE_TYPE_SIGNED_INT:
        *number = value->si_val;
        return true;
    case NV_VALUE_TYPE_SIGNED_LONG_LONG:
        *number = value->sll_val;
        return true;
    default:
        return false;
    }
}

bool nvml_pci_get_address(const struct nvml_pci_info *info, char address[PCI_TEXT_SIZE])
{
    char text[sizeof(info->bus_id)];

    if (info->bus_id[0])
        text_copy(text, sizeof(text), info->bus_id);
    else
        text_copy(text, sizeof(info->bus_id_legacy), info->bus_id_legacy);
    return pci_normalize(text, address);
}

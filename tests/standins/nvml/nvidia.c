/* The functions that only NVIDIA's library has. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "script.h"

const char standin_prefix[] = "NVML";

int nvmlInitWithFlags(unsigned flags)
{
    int result = flags ? enter(NULL, __func__, ONE(flags)) : enter(NULL, "nvmlInit_v2", "");

    count_user(!result);
    return result;
}

GIVES(nvmlDeviceGetBrand, unsigned, 1)
GIVES(nvmlDeviceGetArchitecture, unsigned, 1)
GIVES(nvmlDeviceGetPersistenceMode, unsigned, 1)
GIVES(nvmlDeviceGetTotalEnergyConsumption, uint64_t, 1)
GIVES(nvmlDeviceGetCurrentClocksEventReasons, uint64_t, 1)
GIVES(nvmlDeviceGetDisplayActive, unsigned, 1)
GIVES(nvmlDeviceGetNumFans, unsigned, 1)
GIVES(nvmlDeviceGetMaxMigDeviceCount, unsigned, 1)
GIVES(nvmlDeviceGetGpuInstanceId, unsigned, 1)
GIVES(nvmlDeviceGetComputeInstanceId, unsigned, 1)
GIVES_FOR(nvmlDeviceGetNvLinkRemoteDeviceType)
GIVES_PAIR(nvmlDeviceGetMigMode)
GIVES_PROCESSES(nvmlDeviceGetComputeRunningProcesses)
GIVES_PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2)
GIVES_PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3)
GIVES_PROCESSES(nvmlDeviceGetGraphicsRunningProcesses)
GIVES_PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v2)
GIVES_PROCESSES(nvmlDeviceGetGraphicsRunningProcesses_v3)
GIVES_PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses)
GIVES_PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses_v2)
GIVES_PROCESSES(nvmlDeviceGetMPSComputeRunningProcesses_v3)

int nvmlDeviceGetViolationStatus(void *device, unsigned policy, struct nvml_violation_time *times)
{
    return give(device, __func__, ONE(policy), times, sizeof(uint64_t), 2);
}

int nvmlDeviceGetTotalEccErrors(void *device, unsigned type, unsigned counter, uint64_t *count)
{
    return give(device, __func__, ONE(type + 2 * counter), count, sizeof(*count), 1);
}

int nvmlDeviceGetMemoryErrorCounter(void *device, unsigned type, unsigned counter,
                                    unsigned location, uint64_t *count)
{
    if (location != NV_MEMORY_LOCATION_DEVICE_MEMORY)
        return NV_ERROR_NOT_SUPPORTED;
    return give(device, __func__, ONE(type + 2 * counter), count, sizeof(*count), 1);
}

int nvmlDeviceGetRemappedRows(void *device, unsigned *correctable, unsigned *uncorrectable,
                              unsigned *pending, unsigned *failed)
{
    unsigned *places[] = { correctable, uncorrectable, pending, failed };
    unsigned numbers[4];
    int result = give(device, __func__, "", numbers, sizeof(numbers[0]), 4);

    for (size_t i = 0; !result && i < 4; i++)
        *places[i] = numbers[i];
    return result;
}

int nvmlDeviceGetMemoryInfo_v2(void *device, struct nvml_memory_v2 *memory)
{
    uint64_t sizes[4];

    if (memory->version != 0x02000028)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;

    int result = give(device, __func__, "", sizes, sizeof(sizes[0]), 4);

    if (!result)
        *memory = (struct nvml_memory_v2){ 0x02000028, sizes[0], sizes[1], sizes[2], sizes[3] };
    return result;
}

int nvmlDeviceGetTemperatureV(void *device, struct nvml_temperature_v1 *out)
{
    if (out->version != 0x0100000c)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(device, __func__, "", &out->temperature, sizeof(out->temperature), 1);
}

int nvmlDeviceGetMarginTemperature(void *device, struct nvml_margin_temperature_v1 *out)
{
    if (out->version != 0x01000008)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(device, __func__, "", &out->margin_temperature, sizeof(int32_t), 1);
}

int nvmlDeviceGetFanSpeedRPM(void *device, struct nvml_fan_speed_info_v1 *out)
{
    if (out->version != 0x0100000c)
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;
    return give(device, __func__, ONE(out->fan), &out->speed, sizeof(out->speed), 1);
}

int nvmlDeviceGetGridLicensableFeatures_v4(void *device, struct nvml_grid_licensable_features *out)
{
    uint32_t *state = &out->grid_licensable_features[0].feature_state;
    int result = give(device, __func__, "", state, sizeof(*state), 1);

    out->licensable_features_count = !result && *state;
    out->is_grid_license_supported = !result && *state;
    return result;
}

int nvmlDeviceGetFieldValues(void *device, int count, struct nvml_field_value *fields)
{
    int result = enter(device, __func__, ONE((unsigned)count));

    for (struct nvml_field_value *field = fields; !result && field < fields + count; field++) {
        struct answer answer = look_up(device, __func__, TWO(field->field_id, field->scope_id));

        if (field->field_id == NV_FI_DEV_NVLINK_GET_STATE && !answer.since_ns) {
            result = suffer(device, "nvmlDeviceGetNvLinkState");
            answer = look_up(device, "nvmlDeviceGetNvLinkState", ONE(field->scope_id));
            field->value_type = NV_VALUE_TYPE_UNSIGNED_INT;
        } else {
            field->value_type = (int32_t)take(&answer);
        }
        field->nvml_return = answer.result;
        field->timestamp = time(NULL) * INT64_C(1000000);
        field->value.ull_val = take(&answer);
    }
    return result;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(void *device, unsigned link, struct nvml_pci_info *info)
{
    return give_address(device, __func__, ONE(link), info);
}

static int get_fabric(void *device, const char *function, struct nvml_gpu_fabric_info_v3 *info)
{
    int result = enter(device, function, "");
    struct answer answer = look_up(device, "nvmlDeviceGetGpuFabricInfoV", "");

    if (result || answer.result)
        return result ? result : answer.result;
    for (size_t i = 0; i < sizeof(info->cluster_uuid) && strlen(answer.next) > 2; i++) {
        answer.next += *answer.next == '-';
        info->cluster_uuid[i] =
            (uint8_t)strtoul((char[]){ answer.next[0], answer.next[1], '\0' }, NULL, 16);
        answer.next += 2;
    }
    info->status = (int32_t)take(&answer);
    info->clique_id = (uint32_t)take(&answer);
    info->state = (uint8_t)take(&answer);
    info->health_mask = (uint32_t)take(&answer);
    info->health_summary = (uint8_t)take(&answer);
    return NV_SUCCESS;
}

int nvmlDeviceGetGpuFabricInfoV(void *device, uint32_t *out)
{
    struct nvml_gpu_fabric_info_v3 info = { .version = *out };
    struct answer driver = look_up(NULL, "nvmlSystemGetDriverVersion", "");

    if (info.version != 0x02000024 && (info.version != 0x03000028 || take(&driver) < 580))
        return NV_ERROR_ARGUMENT_VERSION_MISMATCH;

    int result = get_fabric(device, __func__, &info);

    memcpy(out, &info, info.version & 0xffffff);
    return result;
}

int nvmlDeviceGetGpuFabricInfo(void *device, struct nvml_gpu_fabric_info *out)
{
    struct nvml_gpu_fabric_info_v3 info = { 0 };
    int result = get_fabric(device, __func__, &info);

    *out = (struct nvml_gpu_fabric_info){ { 0 }, info.status, info.clique_id, info.state };
    memcpy(out->cluster_uuid, info.cluster_uuid, sizeof(out->cluster_uuid));
    return result;
}

int nvmlDeviceGetProcessUtilization(void *device, struct nvml_process_utilization_sample *samples,
                                    unsigned *count, uint64_t since_us)
{
    struct answer answer = ask(device, __func__, "");
    unsigned room = *count;

    for (*count = 0; !answer.result && has_more(&answer); ++*count) {
        struct nvml_process_utilization_sample sample = { .pid = (uint32_t)take(&answer),
                                                          .time_stamp = since_us + 1 };

        sample.sm_util = (uint32_t)take(&answer);
        if (*count < room)
            samples[*count] = sample;
    }
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : answer.result;
}

int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned index, void **instance)
{
    int result = ask(device, __func__, ONE(index)).result;

    *instance = handle_of(gpu_of(device), (int)index);
    return result == NV_ERROR_NOT_SUPPORTED ? NV_ERROR_NOT_FOUND : result;
}

int nvmlGpmMigSampleGet(void *device, unsigned gpu_instance, struct gpm_sample *sample)
{
    int result = enter(device, __func__, ONE(gpu_instance));

    *sample = (struct gpm_sample){ .time_ns = now_ns() };
    for (int slot = 0; !result && !sample->device && slot < 16; slot++) {
        void *instance = handle_of(gpu_of(device), slot);
        struct answer id = look_up(instance, "nvmlDeviceGetGpuInstanceId", "");

        if (!id.result && take(&id) == gpu_instance)
            sample->device = instance;
    }
    return result || sample->device ? result : NV_ERROR_INVALID_ARGUMENT;
}

/* Clocks. A lock succeeds unless trouble is made for it, and shows only in the log. */

int nvmlDeviceSetGpuLockedClocks(void *device, unsigned lowest_mhz, unsigned highest_mhz)
{
    return enter(device, __func__, TWO(lowest_mhz, highest_mhz));
}

int nvmlDeviceResetGpuLockedClocks(void *device)
{
    return enter(device, __func__, "");
}

static int give_clocks(struct answer answer, unsigned *count, unsigned *clocks)
{
    unsigned room = *count;

    if (answer.result)
        return answer.result;
    for (*count = 0; has_more(&answer); ++*count) {
        unsigned clock = (unsigned)take(&answer);

        if (*count < room)
            clocks[*count] = clock;
    }
    return *count > room ? NV_ERROR_INSUFFICIENT_SIZE : NV_SUCCESS;
}

int nvmlDeviceGetSupportedMemoryClocks(void *device, unsigned *count, unsigned *clocks)
{
    return give_clocks(ask(device, __func__, ""), count, clocks);
}

int nvmlDeviceGetSupportedGraphicsClocks(void *device, unsigned memory_mhz, unsigned *count,
                                         unsigned *clocks)
{
    return give_clocks(ask(device, __func__, ONE(memory_mhz)), count, clocks);
}

#include "drivers/nvml/mig.h"

#include <string.h>

#include "drivers/nvml/devices.h"
#include "os/text.h"

/* An old driver may lack it. One that fails to give it must not make the instance seem another. */
static int get_text(const struct nvml_api *api, void *handle, enum nvml_call call,
                    char text[NVML_TEXT_SIZE])
{
    union nvml_output output;
    int result = nvml_get(api, handle, call, 0, &output);

    text_copy(text, NVML_TEXT_SIZE, output.text);
    return status_is_refusal(nvml_status(result)) ? NV_SUCCESS : result;
}

static int look_at_slot(struct nvml_gpu *gpu, unsigned slot, struct nvml_instance *instance)
{
    const struct nvml_api *api = &gpu->session->api;
    union nvml_output output;

    *instance = (struct nvml_instance){ .slot = slot };

    int result = NVML_TRY(api->get_mig_device, gpu->handle, slot, &instance->handle);

    if (result || (result = nvml_get(api, instance->handle, CALL_GPU_INSTANCE, 0, &output)))
        return result;
    instance->gpu_instance = output.u32[0];
    if ((result = nvml_get(api, instance->handle, CALL_COMPUTE_INSTANCE, 0, &output)))
        return result;
    instance->compute_instance = output.u32[0];
    if ((result = get_text(api, instance->handle, CALL_UUID, instance->uuid)))
        return result;
    return get_text(api, instance->handle, CALL_NAME, instance->name);
}

int nvml_mig_take_census(struct nvml_gpu *gpu, struct nvml_census *census)
{
    union nvml_output output;

    census->count = 0;
    if (!gpu->identity.has_mig)
        return GPUGAUGE_OK;

    int status = nvml_gpu_get(gpu, CALL_MIG_MODE, 0, &output);

    if (status)
        return status;
    gpu->in_mig_mode = output.u32[0] == NV_DEVICE_MIG_ENABLE;
    if (!gpu->in_mig_mode || (status = nvml_gpu_get(gpu, CALL_MIG_SLOTS, 0, &output)))
        return status;
    for (unsigned slot = 0; slot < MIN(output.u32[0], NVML_MOST_INSTANCES); slot++) {
        int result = look_at_slot(gpu, slot, &census->instances[census->count]);

        /* A slot may be empty, or another job's. Any other failure must not retire anything. */
        status = nvml_gpu_check(gpu, result);
        if (status_is_device_state(status) ||
            (status == GPUGAUGE_E_INVALID && result != NV_ERROR_NOT_FOUND))
            return status;
        census->count += !status;
    }
    return GPUGAUGE_OK;
}

/* Ids are used again after a reconfiguration, so it takes all of this to be the same instance. */
static bool is_same(const struct nvml_instance *a, const struct nvml_instance *b)
{
    return a->slot == b->slot && a->gpu_instance == b->gpu_instance &&
           a->compute_instance == b->compute_instance && strcmp(a->uuid, b->uuid) == 0 &&
           strcmp(a->name, b->name) == 0;
}

static bool has_partition(const struct nvml_gpu *gpu, const struct nvml_instance *instance)
{
    FOR_EACH_GPU(partition, gpu->partitions)
    {
        if (nvml_mig_is_live(partition) && is_same(&partition->instance, instance))
            return true;
    }
    return false;
}

static void renew_or_retire(struct nvml_gpu *partition, const struct nvml_census *census)
{
    for (size_t i = 0; i < census->count; i++) {
        if (is_same(&partition->instance, &census->instances[i])) {
            partition->handle = census->instances[i].handle;
            return;
        }
    }
    partition->device->retired = true;
}

int nvml_mig_follow_census(struct nvml_gpu *gpu, struct device_list *found)
{
    const struct nvml_census *census = &gpu->census;
    int status = GPUGAUGE_OK;

    FOR_EACH_GPU(partition, gpu->partitions)
    {
        if (nvml_mig_is_live(partition))
            renew_or_retire(partition, census);
    }
    for (size_t i = 0; !status && i < census->count; i++) {
        if (has_partition(gpu, &census->instances[i]))
            continue;

        struct nvml_gpu *partition = nvml_gpu_append(gpu->session, &gpu->partitions);

        if (!partition)
            return GPUGAUGE_E_SYSTEM;
        partition->parent = gpu;
        partition->instance = census->instances[i];
        partition->handle = partition->instance.handle;
        status = nvml_devices_add_partition(partition, found);
    }
    return status;
}

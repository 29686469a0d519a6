#include "drivers/nvml/gpu.h"

#include <stdlib.h>

#include "drivers/nvml/gpm.h"
#include "drivers/nvml/xid.h"
#include "os/error.h"
#include "os/text.h"

struct nvml_gpu *nvml_gpu_append(struct nvml_session *session, struct nvml_gpu *_Atomic *list)
{
    struct nvml_gpu *gpu = calloc(1, sizeof(*gpu));

    if (!gpu) {
        (void)fail_no_memory();
        return NULL;
    }
    gpu->session = session;
    gpu->link_count = -1;
    gpu->identity.has_instant_power = true; /* The likelier, should it be found asleep. */
    pthread_mutex_init(&gpu->attach_lock, NULL);
    nvml_sources_init(gpu);
    while (*list)
        list = &(*list)->next;
    *list = gpu;
    return gpu;
}

void nvml_gpus_free(struct nvml_gpu *first) /* NOLINT(misc-no-recursion): one level deep. */
{
    for (struct nvml_gpu *gpu = first, *next; gpu; gpu = next) {
        next = gpu->next;
        nvml_gpus_free(gpu->partitions);
        nvml_xids_free(gpu->xids);
        pci_power_close(&gpu->power);
        pthread_mutex_destroy(&gpu->attach_lock);
        free(gpu);
    }
}

int nvml_gpu_check(struct nvml_gpu *gpu, int result)
{
    int status = nvml_status(result);

    if (status == GPUGAUGE_E_LOST)
        nvml_gpu_physical(gpu)->attached = false;
    /* So a MIG instance answers once it has been destroyed. */
    if (gpu->parent && (result == NV_ERROR_INVALID_ARGUMENT || result == NV_ERROR_NOT_FOUND))
        return GPUGAUGE_E_LOST;
    return status;
}

int nvml_gpu_get(struct nvml_gpu *gpu, enum nvml_call call, unsigned argument,
                 union nvml_output *output)
{
    return nvml_gpu_check(gpu, nvml_get(&gpu->session->api, gpu->handle, call, argument, output));
}

int nvml_gpu_check_field(struct nvml_gpu *gpu, const struct nvml_field_value *field,
                         int64_t *number)
{
    int status = nvml_gpu_check(gpu, field->nvml_return);

    return status || nvml_field_get_number(field, number) ? status : GPUGAUGE_E_INVALID;
}

int nvml_gpu_get_field(struct nvml_gpu *gpu, unsigned field, unsigned scope, int64_t *number)
{
    struct nvml_field_value value = { .field_id = field, .scope_id = scope };

    nvml_get_fields(&gpu->session->api, gpu->handle, &value, 1);
    return nvml_gpu_check_field(gpu, &value, number);
}

struct nvml_identity nvml_gpu_copy_identity(struct nvml_gpu *gpu)
{
    pthread_mutex_lock(&gpu->session->identity_lock);

    struct nvml_identity identity = gpu->identity;

    pthread_mutex_unlock(&gpu->session->identity_lock);
    return identity;
}

/* Take in one answer. A sick GPU often answers the first few, which the library knows by heart. */
static int learn(struct nvml_gpu *gpu, enum nvml_call call)
{
    struct nvml_identity *identity = &gpu->identity;
    union nvml_output output;
    int result = nvml_get(&gpu->session->api, gpu->handle, call, 0, &output);

    if (nvml_status(result) == GPUGAUGE_E_INVALID) /* The answer is for good, so make sure. */
        result = nvml_get(&gpu->session->api, gpu->handle, call, 0, &output);
    pthread_mutex_lock(&gpu->session->identity_lock);
    if (call == CALL_PCI && !result) {
        nvml_pci_get_address(&output.pci_info, identity->pci);
        identity->pci_id = output.pci_info.pci_device_id;
    } else if (call == CALL_UUID || call == CALL_NAME) {
        text_copy(call == CALL_UUID ? identity->uuid : identity->name, NVML_TEXT_SIZE, output.text);
    } else if (call == CALL_ARCHITECTURE && !result) {
        identity->architecture = output.u32[0];
    } else if (call == CALL_BOARD_POSITION) {
        identity->shares_board = !result;
    } else if (call == CALL_BOARD_ID) {
        identity->shares_board = identity->shares_board && !result;
        identity->board_id = output.u32[0];
    } else if (call == CALL_MEMORY) {
        identity->has_unified_memory =
            result == NV_ERROR_NOT_SUPPORTED || (!result && output.memory.total == 0);
    } else if (call == CALL_MIG_MODE) {
        identity->has_mig = nvml_status(result) != GPUGAUGE_E_UNSUPPORTED;
    }
    pthread_mutex_unlock(&gpu->session->identity_lock);
    return nvml_status(result);
}

static int identify(struct nvml_gpu *gpu)
{
    static const enum nvml_call calls[] = {
        CALL_PCI,      CALL_UUID,     CALL_NAME, CALL_ARCHITECTURE, CALL_BOARD_POSITION,
        CALL_BOARD_ID, CALL_MIG_MODE,
    };
    unsigned mark = shortage_mark();
    int status = GPUGAUGE_OK;
    int64_t power;

    for (size_t i = 0; i < ARRAY_LEN(calls) && !status_is_device_state(status); i++)
        status = learn(gpu, calls[i]);
    if (!status_is_device_state(status) && !gpu->identity.has_mig) /* MIG needs a frame buffer. */
        status = learn(gpu, CALL_MEMORY);
    if (!status_is_device_state(status))
        status = nvml_gpu_get_field(gpu, NV_FI_DEV_POWER_INSTANT, 0, &power);
    if (status == GPUGAUGE_E_INVALID)
        status = nvml_gpu_get_field(gpu, NV_FI_DEV_POWER_INSTANT, 0, &power);
    if (status_is_device_state(status))
        return status;
    if (shortage_since(mark))
        return GPUGAUGE_E_INVALID;
    pthread_mutex_lock(&gpu->session->identity_lock);
    gpu->identity.has_instant_power = !status;
    pthread_mutex_unlock(&gpu->session->identity_lock);
    gpu->identified = true;
    return GPUGAUGE_OK;
}

/* By address where it is known: a reset may have renumbered the GPUs. */
static int look_up(struct nvml_gpu *gpu, void **handle)
{
    const struct nvml_api *api = &gpu->session->api;
    struct nvml_identity identity = nvml_gpu_copy_identity(gpu);
    int result = nvml_session_start(gpu->session);

    if (result)
        return result;
    if (identity.pci[0] && api->get_by_address)
        return api->get_by_address(identity.pci, handle);
    return NVML_TRY(api->get_by_index, gpu->index, handle);
}

static int attach(struct nvml_gpu *gpu)
{
    void *handle = NULL;
    int64_t never = 0;
    int status = nvml_status(look_up(gpu, &handle));

    gpu->forbidden = status == GPUGAUGE_E_PERMISSION;
    if (status) /* A GPU that has left the bus often gives an "unknown error" here. */
        return gpu->forbidden || status == GPUGAUGE_E_TIMEOUT ? status : GPUGAUGE_E_LOST;
    atomic_compare_exchange_strong(&gpu->session->first_attach_ns, &never, gpugauge_now());
    gpu->handle = handle;
    if (!gpu->identified && (status = identify(gpu)))
        return status;
    gpu->generation++;
    gpu->attached = true;
    return GPUGAUGE_OK;
}

int nvml_gpu_attach(struct nvml_gpu *gpu)
{
    if (gpu->attached)
        return GPUGAUGE_OK;
    pthread_mutex_lock(&gpu->attach_lock);

    int status = gpu->attached ? GPUGAUGE_OK : attach(gpu);

    pthread_mutex_unlock(&gpu->attach_lock);
    return status;
}

void nvml_gpu_detach(struct nvml_gpu *gpu) /* NOLINT(misc-no-recursion): one level deep. */
{
    FOR_EACH_GPU(partition, gpu->partitions)
    {
        nvml_gpu_detach(partition);
    }
    nvml_gpm_free(&gpu->session->api, gpu->gpm);
    gpu->gpm = NULL;
    if (gpu->xids)
        nvml_xids_unsubscribe(&gpu->session->api, gpu->xids);
    gpu->attached = false;
}

bool nvml_gpu_is_asleep(struct nvml_gpu *gpu)
{
    return gpu->resting || pci_power_read(&gpu->power) == GPUGAUGE_E_ASLEEP;
}

int nvml_gpu_reach(struct nvml_gpu *gpu)
{
    struct nvml_gpu *physical = nvml_gpu_physical(gpu);

    if (gpu->device->retired) /* Its handle may be another instance's by now. */
        return GPUGAUGE_E_LOST;
    if (physical->resting || pci_power_check(&physical->power, gpugauge_now()) == GPUGAUGE_E_ASLEEP)
        return GPUGAUGE_E_ASLEEP;
    return physical->probe == ERRAND_STUCK ? GPUGAUGE_E_TIMEOUT : nvml_gpu_attach(physical);
}

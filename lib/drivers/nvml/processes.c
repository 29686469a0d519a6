#include "drivers/nvml/processes.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"

enum {
    LARGEST_RECORD = 32,
    USUAL_PROCESSES = 64,
    MOST_PROCESSES = 1 << 16,
    MOST_ATTEMPTS = 4,
    HIGHEST_PID = 1 << 22,
    VERSIONS = 3,
};

enum list { COMPUTE, GRAPHICS, MPS, LIST_COUNT };

static const enum nvml_call lists[LIST_COUNT][VERSIONS] = {
    { CALL_COMPUTE_PROCESSES_V3, CALL_COMPUTE_PROCESSES_V2, CALL_COMPUTE_PROCESSES_V1 },
    { CALL_GRAPHICS_PROCESSES_V3, CALL_GRAPHICS_PROCESSES_V2, CALL_GRAPHICS_PROCESSES_V1 },
    { CALL_MPS_PROCESSES_V3, CALL_MPS_PROCESSES_V2, CALL_MPS_PROCESSES_V1 },
};

static size_t find_record_size(const struct nvml_session *session, enum nvml_call call)
{
    /* These made the record longer, and left the call its name. */
    bool odd_driver = session->driver_number >= NVML_DRIVER(535, 43, 0) &&
                      session->driver_number < NVML_DRIVER(535, 98, 0);

    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        if (call == lists[i][0] && odd_driver)
            return LARGEST_RECORD;
        if (call == lists[i][VERSIONS - 1])
            return sizeof(struct nvml_process_info_v1);
    }
    return sizeof(struct nvml_process_info_v2);
}

int nvml_records_fetch(struct nvml_gpu *gpu, enum nvml_call call, struct nvml_records *records)
{
    int result = NV_ERROR_INSUFFICIENT_SIZE;
    unsigned wanted = USUAL_PROCESSES;

    records->record_size = find_record_size(gpu->session, call);
    for (int i = 0; i < MOST_ATTEMPTS && result == NV_ERROR_INSUFFICIENT_SIZE; i++) {
        if (wanted > MOST_PROCESSES ||
            ARRAY_RESERVE(records->bytes, records->capacity, (size_t)wanted * LARGEST_RECORD))
            break;

        unsigned room = (unsigned)(records->capacity / LARGEST_RECORD);

        memset(records->bytes, 0, records->capacity);
        records->count = room;
        result =
            nvml_get_list(&gpu->session->api, gpu->handle, call, &records->count, records->bytes);
        if (!result && records->count > room) /* Iluvatar's says so with success. */
            result = NV_ERROR_INSUFFICIENT_SIZE;
        wanted = MIN(MAX(records->count, room), MOST_PROCESSES) + USUAL_PROCESSES; /* It grows. */
    }
    if (result)
        records->count = 0;
    return result;
}

struct nvml_process_info_v2 nvml_records_get(const struct nvml_records *records, size_t index)
{
    struct nvml_process_info_v2 process = { .gpu_instance_id = UINT32_MAX,
                                            .compute_instance_id = UINT32_MAX };

    memcpy(&process, records->bytes + index * records->record_size,
           MIN(sizeof(process), records->record_size));
    return process;
}

/* Records of another size than we expect show as pids that cannot be. */
static bool has_sane_pids(const struct nvml_records *records)
{
    for (size_t i = 0; i < records->count; i++) {
        uint32_t pid = nvml_records_get(records, i).pid;

        if (pid == 0 || pid > HIGHEST_PID)
            return false;
    }
    return true;
}

/* By the newest version that gives a list which makes sense. */
static int fetch_list(struct nvml_gpu *gpu, const enum nvml_call versions[VERSIONS],
                      struct nvml_records *records)
{
    int verdict = GPUGAUGE_E_UNSUPPORTED;

    for (size_t i = 0; i < VERSIONS; i++) {
        int result = nvml_records_fetch(gpu, versions[i], records);

        if (!result && !has_sane_pids(records))
            verdict = GPUGAUGE_E_INVALID;
        else if (result == NV_ERROR_NOT_SUPPORTED) /* It is the list that is lacking. */
            break;
        else if (nvml_status(result) != GPUGAUGE_E_UNSUPPORTED)
            return nvml_gpu_check(gpu, result);
    }
    return verdict;
}

static int add_records(const struct nvml_gpu *gpu, enum list list,
                       const struct nvml_records *records, struct usage_list *usages)
{
    for (size_t i = 0; i < records->count; i++) {
        struct nvml_process_info_v2 process = nvml_records_get(records, i);
        size_t known = usages->count;
        struct usage *usage = usage_list_get(usages, gpu->device, process.pid);

        if (!usage)
            return GPUGAUGE_E_SYSTEM;
        usage->graphics_only = list == GRAPHICS && (usages->count > known || usage->graphics_only);
        /* One that is on two lists has its whole memory on each. All ones is unknown. */
        if ((double)process.used_gpu_memory <= catalogue[METRIC_MEMORY_USED].max)
            usage->memory_bytes = MAX(usage->memory_bytes, (int64_t)process.used_gpu_memory);
    }
    return GPUGAUGE_OK;
}

static int add_lists(struct nvml_gpu *gpu, struct nvml_records *records, struct usage_list *usages)
{
    int verdict = GPUGAUGE_E_UNSUPPORTED;

    for (enum list list = 0; list < LIST_COUNT; list++) {
        int status = fetch_list(gpu, lists[list], records);

        if (status == GPUGAUGE_E_UNSUPPORTED)
            continue;
        if (status || (status = add_records(gpu, list, records, usages)))
            return status;
        verdict = GPUGAUGE_OK;
    }
    return verdict;
}

/* The driver samples each process's use of the SMs. One that it did not catch stays unknown. */
static void add_utilization(struct nvml_gpu *gpu, struct usage_list *usages)
{
    struct nvml_process_utilization_sample samples[256];
    unsigned count = ARRAY_LEN(samples);
    uint64_t since_us = (uint64_t)(clock_read(CLOCK_REALTIME) - SECOND) / 1000;

    if (NVML_TRY(gpu->session->api.get_process_utilization, gpu->handle, samples, &count,
                 since_us) ||
        count > ARRAY_LEN(samples))
        return;
    for (struct usage *usage = usages->items; usage < usages->items + usages->count; usage++) {
        for (size_t i = 0; usage->device == gpu->device && i < count; i++) {
            if (samples[i].pid == usage->pid && samples[i].sm_util <= 100)
                usage->utilization_ratio = samples[i].sm_util / 100.0;
        }
    }
}

int nvml_list_processes(struct gpugauge_device *device, struct usage_list *usages)
{
    struct nvml_gpu *gpu = device->driver_data;
    struct nvml_records records = { 0 };
    size_t before = usages->count;

    nvml_session_enter(gpu->session);

    int status = nvml_gpu_reach(gpu);

    if (!status)
        status = add_lists(gpu, &records, usages);
    if (!status && !gpu->parent && usages->count > before)
        add_utilization(gpu, usages);
    free(records.bytes);
    return nvml_session_leave(gpu->session, status);
}

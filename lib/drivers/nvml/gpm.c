#include "drivers/nvml/gpm.h"

#include <stdlib.h>

#include "drivers/false_zeros.h"

struct nvml_gpm {
    void *older;
    void *newer;
    int64_t sampled_ns;  /* When `newer` was taken, or 0 if there is nothing to compare with. */
    unsigned generation; /* Of the GPU at that time. */
    int status;          /* Of the request's metrics. */
    struct nvml_gpm_metrics_get request;

    int64_t asked_ns; /* When utilization was last asked for. */
    bool is_busy;     /* By that answer. */
    int64_t zero_since_ns;
};

int nvml_gpm_offers(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument)
{
    const struct nvml_api *api = &gpu->session->api;
    struct nvml_gpu *physical = nvml_gpu_physical(gpu);
    union nvml_output output;

    (void)row;
    (void)argument;
    if (!api->gpm_alloc || !api->gpm_free || !api->gpm_get_metrics)
        return GPUGAUGE_E_UNSUPPORTED;
    if (physical->has_gpm)
        return GPUGAUGE_OK;

    int status = nvml_gpu_get(physical, CALL_GPM_SUPPORT, 0, &output);

    physical->has_gpm = !status && output.gpm_support.is_supported_device;
    return physical->has_gpm || status_is_device_state(status) ? status : GPUGAUGE_E_UNSUPPORTED;
}

void nvml_gpm_free(const struct nvml_api *api, struct nvml_gpm *gpm)
{
    if (gpm && gpm->older)
        api->gpm_free(gpm->older);
    if (gpm && gpm->newer)
        api->gpm_free(gpm->newer);
    free(gpm);
}

static int prepare(struct nvml_gpu *gpu, struct nvml_gpm **out)
{
    const struct nvml_api *api = &gpu->session->api;
    struct nvml_gpm *gpm = calloc(1, sizeof(*gpm));

    if (!gpm)
        return GPUGAUGE_E_SYSTEM;

    int result = NVML_TRY(api->gpm_alloc, &gpm->older);

    if (result || (result = api->gpm_alloc(&gpm->newer))) {
        nvml_gpm_free(api, gpm);
        return nvml_status(result);
    }
    *out = gpm;
    return GPUGAUGE_OK;
}

/* All of them, whichever were asked for: another reader cannot have a sample of its own. */
static int compute(struct nvml_gpu *gpu, struct nvml_gpm *gpm)
{
    struct nvml_gpm_metrics_get *request = &gpm->request;

    request->version = NV_GPM_METRICS_GET_VERSION;
    request->sample1 = gpm->older;
    request->sample2 = gpm->newer;
    request->num_metrics = 0;
    for (size_t i = 0; i < nvml_metrics.count; i++) {
        const struct nvml_row *row = &nvml_metrics.rows[i];

        if (row->source == SOURCE_GPM && nvml_choose_table(gpu, row->metric) == &nvml_metrics)
            request->metrics[request->num_metrics++] =
                (struct nvml_gpm_metric){ .metric_id = row->question.field,
                                          .nvml_return = NV_ERROR_UNKNOWN };
    }

    uint32_t count = request->num_metrics;
    int result = NVML_TRY(gpu->session->api.gpm_get_metrics, request);

    request->num_metrics = count;
    return nvml_gpu_check(nvml_gpu_physical(gpu), result);
}

static int sample(struct nvml_gpu *gpu, struct nvml_gpm *gpm)
{
    const struct nvml_api *api = &gpu->session->api;
    unsigned generation = nvml_gpu_physical(gpu)->generation;
    bool comparable = gpm->sampled_ns != 0 && gpm->generation == generation;
    void *spare = gpm->older;
    int result = gpu->parent ? NVML_TRY(api->gpm_sample_mig, gpu->parent->handle,
                                        gpu->instance.gpu_instance, spare)
                             : NVML_TRY(api->gpm_sample, gpu->handle, spare);

    gpm->older = gpm->newer;
    gpm->newer = spare;
    gpm->generation = generation;
    gpm->sampled_ns = result ? 0 : gpugauge_now(); /* After a failure, start afresh. */
    if (result)
        return nvml_gpu_check(gpu, result);
    return comparable ? compute(gpu, gpm) : GPUGAUGE_E_PENDING;
}

int nvml_gpm_update(struct nvml_gpu *gpu, struct nvml_gpm **gpm,
                    const struct nvml_gpm_metrics_get **metrics)
{
    int status = *gpm ? GPUGAUGE_OK : prepare(gpu, gpm);
    struct nvml_gpm *state = *gpm;

    if (!state)
        return status ? status : GPUGAUGE_E_INVALID;
    if (state->sampled_ns == 0 || gpugauge_now() - state->sampled_ns > NVML_GPM_SPACING)
        state->status = sample(gpu, state);
    *metrics = &state->request;
    return state->status;
}

/* Zeros say nothing unless one is of a metric that any kernel would raise. */
static bool is_all_zero(const struct nvml_gpm_metrics_get *answers)
{
    bool has_witness = false;

    for (size_t i = 0; i < answers->num_metrics; i++) {
        const struct nvml_gpm_metric *metric = &answers->metrics[i];

        if (metric->nvml_return)
            continue;
        if (metric->value != 0)
            return false;
        has_witness = has_witness || metric->metric_id == NV_GPM_METRIC_GRAPHICS_UTIL ||
                      metric->metric_id == NV_GPM_METRIC_SM_UTIL;
    }
    return has_witness;
}

/* Only zeros cost a call, and one a second at most. An instance has no utilization. */
static bool has_false_zeros(struct nvml_gpu *gpu, struct nvml_gpm *gpm)
{
    bool all_zero = !gpu->parent && is_all_zero(&gpm->request);
    union nvml_output output;

    if (all_zero && gpm->sampled_ns - gpm->asked_ns >= SECOND) {
        gpm->asked_ns = gpm->sampled_ns;
        gpm->is_busy = !nvml_gpu_get(gpu, CALL_UTILIZATION, 0, &output) &&
                       output.utilization.gpu >= FALSE_ZERO_BUSY_PERCENT &&
                       output.utilization.gpu <= 100;
    }
    return zeros_are_false(&gpm->zero_since_ns, all_zero && gpm->is_busy, gpm->sampled_ns);
}

int nvml_gpm_read(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    const struct nvml_gpm_metrics_get *answers;
    int status = nvml_gpm_update(gpu, &gpu->gpm, &answers);

    if (!status && has_false_zeros(gpu, gpu->gpm))
        return GPUGAUGE_E_INVALID;
    for (size_t i = 0; !status && i < count; i++) {
        const struct nvml_row *row = nvml_row_of(channels[i]);

        for (size_t k = 0; k < answers->num_metrics; k++) {
            const struct nvml_gpm_metric *metric = &answers->metrics[k];

            if (metric->metric_id != row->question.field)
                continue;
            if (metric->nvml_return)
                channel_fail(channels[i], nvml_status(metric->nvml_return));
            else
                channel_set(channels[i], row->convert(metric->value));
        }
        channels[i]->reading.time_ns = gpu->gpm->sampled_ns;
    }
    return status;
}

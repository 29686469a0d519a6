/* What each source costs and how it is read, and the binding of metrics to sources. */
#include <string.h>

#include "drivers/nvml/fabric.h"
#include "drivers/nvml/getters.h"
#include "drivers/nvml/gpm.h"
#include "drivers/nvml/links.h"
#include "drivers/nvml/xid.h"
#include "os/clock.h"
#include "os/text.h"

/* The driver renews what it publishes this often at best. */
#define REFRESH (100 * MILLISECOND)

static const struct source_kind {
    const char *name;
    int64_t period_ns;
    enum lane lane;
    int (*read)(struct nvml_gpu *gpu, struct channel *const *channels, size_t count);

    /* Whether to bind a row: unsupported if not. */
    int (*offers)(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument);

    bool serves_partitions;
    bool outlives_gpu; /* It is read even when the GPU cannot be reached. */
} kinds[SOURCE_COUNT] = {
    /* Faster than the sensor, so as to see when it changes. */
    [SOURCE_POWER] = { "power", 20 * MILLISECOND, LANE_FAST, nvml_getters_read, nvml_getters_try },
    [SOURCE_QUICK] = { "sensors", REFRESH, LANE_FAST, nvml_getters_read, nvml_getters_try },
    [SOURCE_MEMORY] = { "memory", REFRESH, LANE_FAST, nvml_getters_read, nvml_getters_try,
                        .serves_partitions = true },
    [SOURCE_SETTINGS] = { "settings", SECOND, LANE_FAST, nvml_getters_read, nvml_getters_try },
    [SOURCE_ENERGY] = { "energy", REFRESH, LANE_SLOW, nvml_getters_read, nvml_getters_look_for },
    [SOURCE_LIMITS] = { "limits", 10 * SECOND, LANE_SLOW, nvml_getters_read,
                        nvml_getters_look_for },
    [SOURCE_HEALTH] = { "health", SECOND, LANE_SLOW, nvml_getters_read, nvml_getters_look_for },
    /* Each direction blocks for 20 ms. */
    [SOURCE_PCIE_TRAFFIC] = { "pcie_traffic", SECOND, LANE_SLOW, nvml_getters_read,
                              nvml_getters_look_for },
    [SOURCE_LINKS] = { "links", REFRESH, LANE_SLOW, nvml_links_read_fields, nvml_getters_look_for },
    /* Every region watches it, and an old driver takes a call for each link. */
    [SOURCE_LINK_STATE] = { "link_state", SECOND, LANE_SLOW, nvml_links_read_states,
                            nvml_getters_look_for },
    [SOURCE_FABRIC] = { "fabric", SECOND, LANE_SLOW, nvml_fabric_read, nvml_getters_look_for },
    [SOURCE_GPM] = { "gpm", NVML_GPM_PERIOD, LANE_SLOW, nvml_gpm_read, nvml_gpm_offers,
                     .serves_partitions = true },
    [SOURCE_XID_LAST] = { "xid_last", REFRESH, LANE_SLOW, nvml_xids_read_last, nvml_xids_offers,
                          .outlives_gpu = true },
    [SOURCE_XID_EVENTS] = { "xid_events", REFRESH, LANE_SLOW, nvml_xids_read_event,
                            nvml_xids_offers, .outlives_gpu = true },
};

static int read_source(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct nvml_source *own = CONTAINER_OF(source, struct nvml_source, source);
    const struct source_kind *kind = &kinds[own - own->gpu->sources];
    struct nvml_gpu *gpu = own->gpu;

    (void)now;
    nvml_session_enter(gpu->session);

    int status = kind->outlives_gpu ? GPUGAUGE_OK : nvml_gpu_reach(gpu);

    return nvml_session_leave(gpu->session, status ? status : kind->read(gpu, channels, count));
}

void nvml_sources_init(struct nvml_gpu *gpu)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        gpu->sources[i].gpu = gpu;
        gpu->sources[i].source = (struct source){ .name = kinds[i].name,
                                                  .period_ns = kinds[i].period_ns,
                                                  .lane = kinds[i].lane,
                                                  .read = read_source };
    }
}

const struct nvml_table *nvml_choose_table(const struct nvml_gpu *gpu, enum metric_id metric)
{
    const struct nvml_table *differences = &gpu->session->vendor->differences;

    for (size_t i = 0; i < differences->count; i++) {
        if (differences->rows[i].metric == metric)
            return differences;
    }
    return &nvml_metrics;
}

static bool is_bound(const struct binding *binding, const char *instance)
{
    for (size_t i = 0; i < binding->count; i++) {
        if (!instance || strcmp(binding->channels[i]->instance, instance) == 0)
            return true;
    }
    return false;
}

static int bind_instance(struct nvml_gpu *gpu, struct binding *binding, const struct nvml_row *row,
                         const char *instance, unsigned argument)
{
    const struct source_kind *kind = &kinds[row->source];

    if (is_bound(binding, instance))
        return GPUGAUGE_OK;

    int status = kind->offers(gpu, row, argument);

    if (status == GPUGAUGE_E_UNSUPPORTED)
        return GPUGAUGE_OK;
    if (status_is_device_state(status))
        return status;
    /* A refusal or a bad answer may pass, and is for each read to report. */
    return binding_add(binding, &gpu->sources[row->source].source, instance, row, argument)
               ? GPUGAUGE_OK
               : GPUGAUGE_E_SYSTEM;
}

static int bind_row(struct nvml_gpu *gpu, struct binding *binding, const struct nvml_row *row)
{
    unsigned count = 0;

    if (!row->count)
        return bind_instance(gpu, binding, row, row->instance, row->question.argument);

    int status = row->count(gpu, &count);

    for (unsigned i = 0; !status && i < count; i++) {
        char instance[32];

        text_format(instance, sizeof(instance), "%u", i);
        if (row->instance)
            text_append(instance, sizeof(instance), ".%s", row->instance);
        status = bind_instance(gpu, binding, row, instance, i);
    }
    return status == GPUGAUGE_E_UNSUPPORTED ? GPUGAUGE_OK : status;
}

static bool suits(const struct nvml_row *row, const struct nvml_gpu *gpu)
{
    if (row->source == SOURCE_NONE || (gpu->parent && !kinds[row->source].serves_partitions))
        return false;
    return !row->applies || row->applies(gpu);
}

int nvml_bind(struct gpugauge_device *device, struct binding *binding)
{
    struct nvml_gpu *gpu = device->driver_data;
    const struct nvml_table *table = nvml_choose_table(gpu, binding->metric);
    bool reached = false;
    int status = GPUGAUGE_OK;

    nvml_session_enter(gpu->session);
    for (size_t i = 0; !status && i < table->count; i++) {
        const struct nvml_row *row = &table->rows[i];

        if (row->metric != binding->metric)
            continue;
        if (!reached)
            status = nvml_gpu_reach(gpu);
        reached = true;
        if (!status && suits(row, gpu))
            status = bind_row(gpu, binding, row);
    }
    if (!status && binding->metric == METRIC_MEMORY_USED && gpu->identity.has_unified_memory &&
        !device->unified_memory)
        device->unified_memory = true; /* It slept when it was found. */
    return nvml_session_leave(gpu->session, status);
}

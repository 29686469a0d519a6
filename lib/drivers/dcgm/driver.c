/* DCGM finds no devices. It adds the metrics that NVML, or Iluvatar's copy of it, does not have. */
#include "drivers/driver.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/dcgm/capture.h"
#include "drivers/dcgm/client.h"
#include "drivers/dcgm/field.h"
#include "os/error.h"
#include "os/text.h"

static const char *const ixlink_errors[] = {
    "bad_tlp",     "crc",      "bad_dllp", "replay_timeout",
    "retried_tlp", "recovery", "ecrc",     "completion_timeout",
};

struct dcgm {
    const struct machine *machine;
    pthread_mutex_t lock;
    struct client *clients[FLAVOUR_COUNT]; /* Made when first needed. */
};

static int dcgm_open(const struct machine *machine, void *argument, void **state)
{
    struct dcgm *dcgm = calloc(1, sizeof(*dcgm));

    (void)argument;
    if (!dcgm)
        return fail_no_memory();
    dcgm->machine = machine;
    pthread_mutex_init(&dcgm->lock, NULL);
    *state = dcgm;
    return GPUGAUGE_OK;
}

/* Later failures are only a reading's status, so a wrong path is named now. */
static int dcgm_discover(void *state, struct device_list *found)
{
    (void)state;
    (void)found;
    for (size_t i = 0; i < FLAVOUR_COUNT; i++) {
        const char *variable = flavours[i].library.variable;
        const char *file = environment_get(variable);

        if (file && strchr(file, '/') && access(file, R_OK) != 0)
            return fail_errno(GPUGAUGE_E_INVALID, "cannot read %s, which %s names", file, variable);
    }
    return GPUGAUGE_OK;
}

static bool has_profiling_field(const struct flavour *flavour, uint16_t field)
{
    const uint16_t *next = flavour->profiling_fields;

    while (next && *next && *next != field)
        next++;
    return field_is_profiling(field) && (!next || *next);
}

/* The metric's field, or its first if it has instances. 0 if this flavour does not add it. */
static uint16_t find_field(const struct flavour *flavour, enum metric_id metric)
{
    const struct dcgm_alias *alias = catalogue[metric].dcgm;
    uint16_t field = alias ? (uint16_t)alias->id : 0;

    if (flavour->has_sensors && metric == METRIC_LINK_ERRORS)
        return IXLINK_FIRST_FIELD;
    if (flavour->has_sensors && field == DCGM_FIELD_MEMORY_TEMPERATURE)
        return field;
    return has_profiling_field(flavour, field) ? field : 0;
}

static int bind_link_errors(struct client *client, struct binding *binding)
{
    int status = GPUGAUGE_OK;

    for (size_t link = 0; link < IXLINK_COUNT; link++) {
        for (size_t type = 0; !status && type < ARRAY_LEN(ixlink_errors); type++) {
            char instance[32];

            text_format(instance, sizeof(instance), "%zu.%s", link, ixlink_errors[type]);
            status = client_bind(client, binding, instance,
                                 (uint16_t)(IXLINK_FIRST_FIELD + type * IXLINK_COUNT + link));
        }
    }
    return status;
}

static struct client *get_client(struct dcgm *dcgm, size_t flavour)
{
    pthread_mutex_lock(&dcgm->lock);
    if (!dcgm->clients[flavour])
        dcgm->clients[flavour] = client_new(&flavours[flavour], dcgm->machine);

    struct client *client = dcgm->clients[flavour];

    pthread_mutex_unlock(&dcgm->lock);
    return client;
}

static int dcgm_supplement(void *state, struct gpugauge_device *device, struct binding *binding)
{
    size_t flavour = 0;

    while (flavour < FLAVOUR_COUNT && strcmp(flavours[flavour].vendor, device->vendor) != 0)
        flavour++;

    uint16_t field = flavour < FLAVOUR_COUNT ? find_field(&flavours[flavour], binding->metric) : 0;

    if (field == 0 || !device->uuid[0])
        return GPUGAUGE_E_UNSUPPORTED;

    struct client *client = get_client(state, flavour);

    if (!client)
        return GPUGAUGE_E_SYSTEM;
    if (binding->metric == METRIC_LINK_ERRORS)
        return bind_link_errors(client, binding);
    return client_bind(client, binding, NULL, field);
}

static void dcgm_capture(void *state, struct capture_sink *sink)
{
    struct dcgm *dcgm = state;

    for (size_t i = 0; i < FLAVOUR_COUNT; i++) {
        pthread_mutex_lock(&dcgm->lock);

        bool is_needed = dcgm->clients[i];

        pthread_mutex_unlock(&dcgm->lock);
        if (is_needed)
            dcgm_capture_engine(&flavours[i], dcgm->machine, sink);
    }
}

static void dcgm_close(void *state)
{
    struct dcgm *dcgm = state;

    for (size_t i = 0; i < FLAVOUR_COUNT; i++)
        client_close(dcgm->clients[i]);
    pthread_mutex_destroy(&dcgm->lock);
    free(dcgm);
}

const struct driver dcgm_driver = {
    .name = "dcgm",
    .open = dcgm_open,
    .discover = dcgm_discover,
    .supplement = dcgm_supplement,
    .capture = dcgm_capture,
    .close = dcgm_close,
};

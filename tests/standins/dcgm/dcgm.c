/* A DCGM library with its host engine inside: connections, groups and watches, as the real one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "drivers/dcgm/abi.h"
#include "os/util.h"
#include "script.h"

#define DECLARE(member, symbol, parameters) int symbol parameters;
DCGM_REQUIRED_FUNCTIONS(DECLARE)
DCGM_OPTIONAL_FUNCTIONS(DECLARE)

enum { BAD_PARAMETER = -1, VERSION_MISMATCH = -12, LIMIT_REACHED = -24, DUPLICATE_KEY = -26 };
enum { MOST_ENTITIES = 64, FREE_GROUPS = 62 }; /* Two of its 64 are its own. */

/* A group of entities, or of fields. Its handle is its place here. */
static struct group {
    bool exists;
    char name[64];
    struct dcgm_entity entities[MOST_ENTITIES];
    size_t entity_count;
    uint16_t fields[128];
    int field_count;

    /* For fields that are watched, on `entities`. */
    int64_t since_us;
    int64_t period_us;
} groups[2 * FREE_GROUPS];

static bool initialized;
static int64_t current_run;

#ifdef ILUVATAR
const char *ixdcgmErrorString(int result);
const char *ixdcgmErrorString(int result)
{
    return result ? "failure" : "success";
}
#endif

static int64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A handle names the run of the engine that it connected to. */
static uintptr_t current_handle(void)
{
    if (current_run != script_get_number("run"))
        memset(groups, 0, sizeof(groups));
    current_run = script_get_number("run");
    return (uintptr_t)current_run + 1000;
}

static int begin(const char *call, uintptr_t handle)
{
    int result = script_begin(call);

    return handle == current_handle() ? result : DCGM_E_CONNECTION_NOT_VALID;
}

static int end(int result)
{
    script_end();
    return result;
}

static int check_version(int result, uint32_t given, uint32_t expected)
{
    return !result && given != expected ? VERSION_MISMATCH : result;
}

int dcgmInit(void)
{
    int result = script_begin(__func__);

    initialized = !result;
    return end(result);
}

int dcgmConnect_v2(const char *address, struct dcgm_connect_parameters *parameters,
                   uintptr_t *handle)
{
    int result = check_version(script_begin(__func__), parameters->version, 0x02000010);

    script_log("address %s socket=%u persist=%u", address, parameters->is_unix_socket,
               parameters->persist_after_disconnect);
    *handle = current_handle();
    return end(initialized ? result : DCGM_E_UNINITIALIZED);
}

int dcgmStartEmbedded_v2(struct dcgm_embed_parameters *parameters)
{
    int result = check_version(script_begin(__func__), parameters->version, 0x01000048);

    parameters->handle = current_handle();
    return end(initialized ? result : DCGM_E_UNINITIALIZED);
}

int dcgmDisconnect(uintptr_t handle)
{
    return end(begin(__func__, handle));
}

int dcgmStopEmbedded(uintptr_t handle)
{
    return end(begin(__func__, handle));
}

int dcgmUpdateAllFields(uintptr_t handle, int wait)
{
    int result = begin(__func__, handle);

    return end(wait == 0 || wait == 1 ? result : BAD_PARAMETER);
}

/* ---- Devices --------------------------------------------------------------------------------- */

static int list(int result, const char *key, uint32_t *ids, int *count)
{
    const char *text = script_get("%s", key);

    *count = 0;
    for (int64_t id; script_next(&text, &id);)
        ids[(*count)++] = (uint32_t)id;
    if (script_get("count"))
        *count = (int)script_get_number("count");
    return result;
}

static int copy_uuid(int result, struct dcgm_entity entity, char uuid[256])
{
    const char *text = script_get("uuid %d %u", entity.group, entity.id);

    if (text)
        strncpy(uuid, text, MIN(strcspn(text, "\n"), 256)); /* A full one has no end. */
    return result || text ? result : BAD_PARAMETER;
}

int dcgmGetAllSupportedDevices(uintptr_t handle, uint32_t *ids, int *count)
{
    return end(list(begin(__func__, handle), "gpus", ids, count));
}

int dcgmGetDeviceAttributes(uintptr_t handle, uint32_t gpu, struct dcgm_attributes *attributes)
{
    int result = check_version(begin(__func__, handle), attributes->version, 0x03001464);

    return end(copy_uuid(result, (struct dcgm_entity){ DCGM_ENTITY_GPU, gpu }, attributes->uuid));
}

/* ---- Groups ---------------------------------------------------------------------------------- */

static int create(int result, const char *name, const uint16_t *fields, int count, uintptr_t *id)
{
    struct group *vacant = NULL;

    for (struct group *group = groups; !result && group < groups + ARRAY_LEN(groups); group++) {
        if (!group->exists)
            vacant = group;
        else if (count > 0 && group->field_count > 0 && strcmp(group->name, name) == 0)
            return DUPLICATE_KEY;
    }
    if (!vacant)
        return result ? result : LIMIT_REACHED;
    *vacant = (struct group){ .exists = true, .field_count = count };
    snprintf(vacant->name, sizeof(vacant->name), "%s", name);
    for (int i = 0; i < count; i++)
        vacant->fields[i] = fields[i];
    *id = (uintptr_t)(vacant - groups);
    script_log("made");
    return DCGM_OK;
}

static int check_group(int result, uintptr_t id)
{
    return result || (id < ARRAY_LEN(groups) && groups[id].exists) ? result : BAD_PARAMETER;
}

static int destroy(int result, uintptr_t id)
{
    if ((result = check_group(result, id)))
        return result;
    groups[id].exists = false;
    script_log("removed");
    return DCGM_OK;
}

static bool has_entity(const struct group *group, struct dcgm_entity entity)
{
    for (size_t i = 0; i < group->entity_count; i++) {
        if (group->entities[i].group == entity.group && group->entities[i].id == entity.id)
            return true;
    }
    return false;
}

static int add(int result, uintptr_t group, struct dcgm_entity entity)
{
    if ((result = check_group(result, group)))
        return result;
    if (groups[group].entity_count == MOST_ENTITIES || has_entity(&groups[group], entity))
        return BAD_PARAMETER;
    groups[group].entities[groups[group].entity_count++] = entity;
    return DCGM_OK;
}

int dcgmGroupCreate(uintptr_t handle, int type, const char *name, uintptr_t *group)
{
    int result = begin(__func__, handle);

    return end(create(type == DCGM_GROUP_OF_NONE ? result : BAD_PARAMETER, name, NULL, 0, group));
}

int dcgmGroupAddDevice(uintptr_t handle, uintptr_t group, uint32_t gpu)
{
    return end(add(begin(__func__, handle), group, (struct dcgm_entity){ DCGM_ENTITY_GPU, gpu }));
}

int dcgmGroupDestroy(uintptr_t handle, uintptr_t group)
{
    return end(destroy(begin(__func__, handle), group));
}

int dcgmFieldGroupCreate(uintptr_t handle, int count, uint16_t *fields, const char *name,
                         uintptr_t *field_group)
{
    int result = begin(__func__, handle);

    return end(create(count > 0 ? result : BAD_PARAMETER, name, fields, count, field_group));
}

int dcgmFieldGroupDestroy(uintptr_t handle, uintptr_t field_group)
{
    return end(destroy(begin(__func__, handle), field_group));
}

/* ---- Watches --------------------------------------------------------------------------------- */

static bool is_profiling(uint16_t field)
{
    return field > 1000 && field < 1100;
}

static const char *find_value(struct dcgm_entity entity, uint16_t field)
{
    return script_get("value %d %u %u", entity.group, entity.id, field);
}

/* A profiling field that a GPU lacks fails the watch. On an instance it is just blank. */
static bool has_every_field(const struct group *watch)
{
    for (size_t k = 0; k < watch->entity_count; k++) {
        for (int i = 0; watch->entities[k].group == DCGM_ENTITY_GPU && i < watch->field_count;
             i++) {
            if (is_profiling(watch->fields[i]) && !find_value(watch->entities[k], watch->fields[i]))
                return false;
        }
    }
    return true;
}

int dcgmWatchFields(uintptr_t handle, uintptr_t group, uintptr_t field_group, int64_t period_us,
                    double keep_seconds, int keep_samples)
{
    int result = check_group(check_group(begin(__func__, handle), group), field_group);

    if (result || period_us <= 0 || keep_seconds < 0 || keep_samples < 0)
        return end(result ? result : BAD_PARAMETER);

    struct group *watched = &groups[field_group];

    memcpy(watched->entities, groups[group].entities, sizeof(watched->entities));
    watched->entity_count = groups[group].entity_count;
    if (!has_every_field(watched))
        return end(DCGM_E_NOT_SUPPORTED);
    for (int i = 0; i < watched->field_count; i++)
        script_log("watch %u %u %lld", watched->entities[0].id, watched->fields[i],
                   (long long)period_us);
    watched->since_us = now_us();
    watched->period_us = period_us;
    return end(DCGM_OK);
}

int dcgmUnwatchFields(uintptr_t handle, uintptr_t group, uintptr_t field_group)
{
    int result = check_group(check_group(begin(__func__, handle), group), field_group);

    if (!result)
        groups[field_group].period_us = 0;
    return end(result);
}

static const struct group *find_watch(struct dcgm_entity entity, uint16_t field)
{
    for (const struct group *group = groups; group < groups + ARRAY_LEN(groups); group++) {
        for (int i = 0; group->exists && group->period_us > 0 && i < group->field_count; i++) {
            if (group->fields[i] == field && has_entity(group, entity))
                return group;
        }
    }
    return NULL;
}

static void sample(struct dcgm_entity entity, uint16_t field, struct dcgm_value *value)
{
    const struct group *watch = find_watch(entity, field);
    const char *text = find_value(entity, field);

    *value = (struct dcgm_value){ 0x01001018, field, 'i' };
    if (!watch || (text && *text == 'e')) {
        value->result = watch ? (int)strtol(text + 1, NULL, 10) : DCGM_E_NOT_WATCHED;
        return;
    }

    int64_t stopped = script_get_number("stopped");
    int64_t until = watch->since_us < stopped ? MIN(stopped, now_us()) : now_us();

    value->unix_us = until - (until - watch->since_us) % watch->period_us;
    value->type = text ? (uint16_t)*text : 'i';
    if (value->type == 'd')
        value->content.real = strtod(text + 1, NULL);
    else
        value->content.integer =
            text ? strtoll(text + 1, NULL, 10) : DCGM_BLANK_INT64 + BLANK_UNSUPPORTED;

    /* The first sample of a profiling watch covers no time at all. */
    if (is_profiling(field) &&
        (value->unix_us == watch->since_us || watch->since_us < script_get_number("zeroed")))
        value->content.integer = 0;
}

static int sample_all(int result, struct dcgm_entity entity, const uint16_t *fields, unsigned count,
                      struct dcgm_value *values)
{
    for (unsigned i = 0; !result && i < count; i++)
        sample(entity, fields[i], &values[i]);
    return result;
}

int dcgmGetLatestValuesForFields(uintptr_t handle, int gpu, uint16_t *fields, unsigned count,
                                 struct dcgm_value *values)
{
    struct dcgm_entity entity = { DCGM_ENTITY_GPU, (uint32_t)gpu };

    return end(sample_all(begin(__func__, handle), entity, fields, count, values));
}

/* ---- What only NVIDIA's library is known to have --------------------------------------------- */

#ifndef ILUVATAR

int dcgmProfGetSupportedMetricGroups(uintptr_t handle, struct dcgm_metric_groups *answer)
{
    int result = check_version(begin(__func__, handle), answer->version, 0x03000560);
    const char *text = script_get("groups %u", answer->gpu);

    if (!result && !text)
        result = DCGM_E_PROFILING_NOT_SUPPORTED;
    for (int64_t number; !result && script_next(&text, &number); text += *text == ',') {
        struct dcgm_metric_group *group = &answer->groups[answer->count++];

        group->major = (uint16_t)number;
        while (script_next(&text, &number))
            group->fields[group->field_count++] = (uint16_t)number;
    }
    return end(result);
}

int dcgmGetEntityGroupEntities(uintptr_t handle, int entity_group, uint32_t *ids, int *count,
                               unsigned flags)
{
    int result = begin(__func__, handle);

    if (entity_group != DCGM_ENTITY_GPU_INSTANCE || *count <= 0 || flags)
        return end(BAD_PARAMETER);
    return end(list(result, "instances", ids, count));
}

int dcgmGroupAddEntity(uintptr_t handle, uintptr_t group, int entity_group, uint32_t id)
{
    return end(add(begin(__func__, handle), group, (struct dcgm_entity){ entity_group, id }));
}

int dcgmEntityGetLatestValues(uintptr_t handle, int entity_group, int id, uint16_t *fields,
                              unsigned count, struct dcgm_value *values)
{
    struct dcgm_entity entity = { entity_group, (uint32_t)id };

    return end(sample_all(begin(__func__, handle), entity, fields, count, values));
}

int dcgmEntitiesGetLatestValues(uintptr_t handle, struct dcgm_entity *entities,
                                unsigned entity_count, uint16_t *fields, unsigned field_count,
                                unsigned flags, struct dcgm_entity_value *values)
{
    int result = begin(__func__, handle);

    if (entity_count != 1 || field_count != 1 || *fields != DCGM_FIELD_UUID ||
        flags != DCGM_FLAG_LIVE)
        return end(DCGM_E_NOT_WATCHED);
    *values = (struct dcgm_entity_value){ 0x02001020, *entities, *fields, 's' };
    return end(copy_uuid(result, *entities, values->content.text));
}

#endif

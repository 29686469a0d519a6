#include "drivers/dcgm/capture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "drivers/dcgm/engine.h"
#include "drivers/long_text.h"

static void write_ids(struct long_text *text, const struct engine *engine, const char *key,
                      int group)
{
    long_text_add(text, "%s:", key);
    for (size_t i = 0; i < engine->entity_count; i++) {
        if (engine->entities[i].entity.group == group)
            long_text_add(text, " %u", engine->entities[i].entity.id);
    }
    long_text_add(text, "\n");
}

static void write_groups(struct long_text *text, const struct engine *engine, uint32_t gpu)
{
    struct dcgm_metric_groups list = { DCGM_VERSION(list, 3), .gpu = gpu };

    if (DCGM_TRY(engine->api.get_metric_groups, engine->handle, &list))
        return;
    long_text_add(text, "groups %u: ", gpu);
    for (size_t i = 0; i < MIN(list.count, ARRAY_LEN(list.groups)); i++) {
        const struct dcgm_metric_group *group = &list.groups[i];

        long_text_add(text, "%s%u", i > 0 ? ", " : "", group->major);
        for (size_t k = 0; k < MIN(group->field_count, ARRAY_LEN(group->fields)); k++)
            long_text_add(text, " %u", group->fields[k]);
    }
    long_text_add(text, "\n");
}

static void write_fields(struct long_text *text, const struct engine *engine,
                         struct dcgm_entity entity, uint16_t first, uint16_t last)
{
    for (uint16_t field = first; field <= last; field++) {
        struct dcgm_value value = { 0 };

        if (engine_get_values(engine, entity, &field, 1, &value) ||
            value.result == DCGM_E_NOT_WATCHED)
            continue;
        long_text_add(text, "value %d %u %u: ", entity.group, entity.id, field);
        if (value.result)
            long_text_add(text, "e %d\n", value.result);
        else if (value.type == 'd')
            long_text_add(text, "d %.17g\n", value.content.real);
        else
            long_text_add(text, "i %" PRId64 "\n", value.content.integer);
    }
}

static void write_entity(struct long_text *text, const struct engine *engine,
                         const struct known_entity *known)
{
    struct dcgm_entity entity = known->entity;

    long_text_add(text, "uuid %d %u: %s\n", entity.group, entity.id, known->uuid);
    if (entity.group == DCGM_ENTITY_GPU && !engine->flavour->profiling_fields)
        write_groups(text, engine, entity.id);
    write_fields(text, engine, entity, DCGM_FIELD_FIRST_PROFILING, DCGM_FIELD_LAST_PROFILING);
    write_fields(text, engine, entity, DCGM_FIELD_UTILIZATION, DCGM_FIELD_UTILIZATION);
    if (!engine->flavour->has_sensors)
        return;
    write_fields(text, engine, entity, DCGM_FIELD_MEMORY_TEMPERATURE,
                 DCGM_FIELD_MEMORY_TEMPERATURE);
    write_fields(text, engine, entity, IXLINK_FIRST_FIELD, IXLINK_LAST_FIELD);
}

void dcgm_capture_engine(const struct flavour *flavour, const struct machine *machine,
                         struct capture_sink *sink)
{
    struct long_text text = { 0 };
    struct engine engine;

    if (engine_init(&engine, flavour, machine))
        return;
    if (!engine_connect(&engine) && !engine_list(&engine)) {
        write_ids(&text, &engine, "gpus", DCGM_ENTITY_GPU);
        write_ids(&text, &engine, "instances", DCGM_ENTITY_GPU_INSTANCE);
        for (size_t i = 0; i < engine.entity_count; i++) {
            sink->add_secret(sink, engine.entities[i].uuid);
            write_entity(&text, &engine, &engine.entities[i]);
        }
    }
    if (text.chars && !text.failed)
        sink->add_answers(sink, flavour->library_name, text.chars);
    free(text.chars);
    engine_hang_up(&engine);
    engine_clear(&engine);
}

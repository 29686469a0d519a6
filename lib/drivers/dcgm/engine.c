#include "drivers/dcgm/engine.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

#define RETRY_PAUSE SECOND
#define LISTING_PAUSE (10 * SECOND)

enum { CONNECT_TIMEOUT_MS = 400 };

/* A library has one embedded engine in a process, which the last context to leave stops. */
static struct {
    pthread_mutex_t lock;
    unsigned users;
    uintptr_t handle;
} embedded[FLAVOUR_COUNT] = { { PTHREAD_MUTEX_INITIALIZER }, { PTHREAD_MUTEX_INITIALIZER } };

int engine_init(struct engine *engine, const struct flavour *flavour, const struct machine *machine)
{
    const char *choice = environment_get(flavour->engine_variable);

    *engine = (struct engine){ .flavour = flavour, .machine = { .root = -1 } };
    text_copy(engine->choice, sizeof(engine->choice), choice ? choice : "");
    if (machine->root_path && !(engine->machine.root_path = strdup(machine->root_path)))
        return fail_no_memory();
    return GPUGAUGE_OK;
}

static int load(struct engine *engine)
{
#define SYMBOL(member, symbol, parameters) { #symbol, offsetof(struct dcgm_functions, member) },
    static const struct library_symbol symbols[] = { DCGM_REQUIRED_FUNCTIONS(SYMBOL)
                                                         DCGM_OPTIONAL_FUNCTIONS(SYMBOL) };
    struct library_search search = engine->flavour->library;
    void *library;

    /* Both vendors export the same names, and the host program may have linked the other's. */
    if (dlsym(RTLD_DEFAULT, "dcgmInit"))
        search.extra_flags = RTLD_DEEPBIND;

    int status = machine_load_library(&engine->machine, &search, &library);

    if (status)
        return status == GPUGAUGE_E_NOT_FOUND ? GPUGAUGE_E_UNSUPPORTED : status;
    library_resolve(library, symbols, ARRAY_LEN(symbols), &engine->api);

#define AND_PRESENT(member, symbol, parameters) &&engine->api.member
    engine->loaded = true DCGM_REQUIRED_FUNCTIONS(AND_PRESENT);
    return engine->loaded ? GPUGAUGE_OK : GPUGAUGE_E_UNSUPPORTED;
}

static bool embeds(const struct engine *engine)
{
    return text_is_like(engine->choice, "embedded");
}

static int join_embedded(struct engine *engine)
{
    /* Unlike the plain call, this one can be told not to log. */
    struct dcgm_embed_parameters parameters = { DCGM_VERSION(parameters, 1), DCGM_MODE_AUTO };
    ptrdiff_t index = engine->flavour - flavours;
    int result = DCGM_OK;

    pthread_mutex_lock(&embedded[index].lock);
    if (embedded[index].users == 0 && !(result = engine->api.start_embedded(&parameters)))
        embedded[index].handle = parameters.handle;
    embedded[index].users += !result;
    engine->handle = embedded[index].handle;
    pthread_mutex_unlock(&embedded[index].lock);
    return result;
}

static void leave_embedded(struct engine *engine)
{
    ptrdiff_t index = engine->flavour - flavours;

    pthread_mutex_lock(&embedded[index].lock);
    if (--embedded[index].users == 0)
        engine->api.stop_embedded(engine->handle);
    pthread_mutex_unlock(&embedded[index].lock);
}

static int dial(struct engine *engine)
{
    const char *place = engine->choice[0] ? engine->choice : engine->flavour->default_host;
    struct dcgm_connect_parameters parameters = { .version = DCGM_VERSION(parameters, 2),
                                                  .timeout_ms = CONNECT_TIMEOUT_MS,
                                                  .is_unix_socket = strchr(place, '/') != NULL };
    const char *bracket = strrchr(place, ']');
    char address[ADDRESS_SIZE + 8];

    /* Iluvatar's library and its engine disagree on the default port. */
    text_copy(address, sizeof(address), place);
    if (!parameters.is_unix_socket && !strchr(bracket ? bracket : place, ':'))
        text_append(address, sizeof(address), ":%u", engine->flavour->default_port);
    return engine->api.connect(address, &parameters, &engine->handle);
}

/* Never dcgmShutdown(): it would end every connection of the process, the host program's too. */
void engine_hang_up(struct engine *engine)
{
    if (engine->connected && embeds(engine))
        leave_embedded(engine);
    else if (engine->connected)
        engine->api.disconnect(engine->handle);
    engine->connected = false;
    engine->entity_count = 0;
    engine->next_listing_ns = 0;
}

void engine_clear(struct engine *engine)
{
    machine_close(&engine->machine);
    free(engine->entities);
}

int engine_check(struct engine *engine, int result)
{
    switch (result) {
    case DCGM_OK:
        return GPUGAUGE_OK;
    case DCGM_E_NOT_SUPPORTED:
    case DCGM_E_UNKNOWN_FIELD:
    case DCGM_E_FUNCTION_NOT_FOUND:
    case DCGM_E_GPU_NOT_SUPPORTED:
    case DCGM_E_MODULE_NOT_LOADED:
    case DCGM_E_PROFILING_NOT_SUPPORTED:
        return GPUGAUGE_E_UNSUPPORTED;
    case DCGM_E_NO_PERMISSION:
    case DCGM_E_REQUIRES_ROOT:
        return GPUGAUGE_E_PERMISSION;
    case DCGM_E_TIMEOUT:
        return GPUGAUGE_E_TIMEOUT;
    case DCGM_E_CONNECTION_NOT_VALID:
    case DCGM_E_UNINITIALIZED:
        engine_hang_up(engine);
        return GPUGAUGE_E_INVALID;
    default:
        /* Also "GPU is lost": the GPU's own driver judges that, and knows when it is back. */
        return GPUGAUGE_E_INVALID;
    }
}

static int attempt(struct engine *engine)
{
    if (text_is_like(engine->choice, "off"))
        return GPUGAUGE_E_UNSUPPORTED;

    int status = engine->loaded ? GPUGAUGE_OK : load(engine);

    if (status || (status = engine_check(engine, engine->api.init())))
        return status;

    int result = embeds(engine) ? join_embedded(engine) : dial(engine);

    /* Most machines with the library run no engine. One that was named, or was there, is missed. */
    if (result == DCGM_E_CONNECTION_NOT_VALID && !engine->choice[0] && engine->connections == 0)
        return GPUGAUGE_E_UNSUPPORTED;
    return engine_check(engine, result);
}

int engine_connect(struct engine *engine)
{
    if (engine->connected)
        return GPUGAUGE_OK;
    if (gpugauge_now() < engine->next_attempt_ns)
        return engine->failure;

    int status = attempt(engine);

    engine->connected = !status;
    engine->connections += engine->connected;
    engine->failure = status ? status : GPUGAUGE_E_INVALID;
    engine->next_attempt_ns = gpugauge_now() + RETRY_PAUSE;
    return status;
}

static int remember(struct engine *engine, struct dcgm_entity entity, const char *uuid)
{
    if (ARRAY_RESERVE(engine->entities, engine->entity_capacity, engine->entity_count + 1))
        return GPUGAUGE_E_INVALID;

    struct known_entity *known = &engine->entities[engine->entity_count++];

    known->entity = entity;
    text_format(known->uuid, sizeof(known->uuid), "%.*s", UUID_SIZE - 1, uuid);
    return GPUGAUGE_OK;
}

/* A GPU that cannot say who it is costs only itself. */
static int list_gpus(struct engine *engine)
{
    uint32_t ids[DCGM_MOST_GPUS];
    int count = 0;
    int status = engine_check(engine, engine->api.list_gpus(engine->handle, ids, &count));

    if (!status && count > DCGM_MOST_GPUS)
        return GPUGAUGE_E_INVALID;
    for (int i = 0; !status && engine->connected && i < count; i++) {
        struct dcgm_attributes attributes = { DCGM_VERSION(attributes, 3) };

        if (!engine_check(engine, engine->api.get_attributes(engine->handle, ids[i], &attributes)))
            status =
                remember(engine, (struct dcgm_entity){ DCGM_ENTITY_GPU, ids[i] }, attributes.uuid);
    }
    return status;
}

/* A GPU instance answers with the UUID of its first compute instance. */
static bool ask_uuid(struct engine *engine, struct dcgm_entity entity, char uuid[UUID_SIZE])
{
    uint16_t field = DCGM_FIELD_UUID;
    struct dcgm_entity_value value = { DCGM_VERSION(value, 2) };
    int result = DCGM_TRY(engine->api.query_entities, engine->handle, &entity, 1, &field, 1,
                          DCGM_FLAG_LIVE, &value);

    if (engine_check(engine, result) || value.result || value.type != 's')
        return false;
    text_format(uuid, UUID_SIZE, "%.*s", UUID_SIZE - 1, value.content.text);
    return true;
}

static void list_instances(struct engine *engine)
{
    uint32_t ids[DCGM_MOST_INSTANCES];
    int count = DCGM_MOST_INSTANCES;

    if (engine_check(engine, DCGM_TRY(engine->api.list_entities, engine->handle,
                                      DCGM_ENTITY_GPU_INSTANCE, ids, &count, 0)) ||
        count > DCGM_MOST_INSTANCES)
        return;
    for (int i = 0; engine->connected && i < count; i++) {
        struct dcgm_entity entity = { DCGM_ENTITY_GPU_INSTANCE, ids[i] };
        char uuid[UUID_SIZE];

        if (ask_uuid(engine, entity, uuid))
            remember(engine, entity, uuid);
    }
}

static bool look_up(const struct engine *engine, const char *uuid, struct dcgm_entity *entity)
{
    for (size_t i = 0; i < engine->entity_count; i++) {
        if (text_is_like(engine->entities[i].uuid, uuid)) {
            *entity = engine->entities[i].entity;
            return true;
        }
    }
    return false;
}

int engine_list(struct engine *engine)
{
    engine->entity_count = 0;

    int status = list_gpus(engine);

    if (!status && engine->connected && engine->flavour->has_partitions)
        list_instances(engine);
    if (status || !engine->connected)
        return status ? status : GPUGAUGE_E_INVALID;
    engine->next_listing_ns = gpugauge_now() + LISTING_PAUSE;
    return GPUGAUGE_OK;
}

int engine_find(struct engine *engine, const char *uuid, struct dcgm_entity *entity)
{
    if (look_up(engine, uuid, entity))
        return GPUGAUGE_OK;

    int status = gpugauge_now() < engine->next_listing_ns ? GPUGAUGE_OK : engine_list(engine);

    return status || look_up(engine, uuid, entity) ? status : GPUGAUGE_E_UNSUPPORTED;
}

bool engine_confirm(struct engine *engine, const char *uuid, struct dcgm_entity entity)
{
    char answer[UUID_SIZE];

    return entity.group == DCGM_ENTITY_GPU ||
           (ask_uuid(engine, entity, answer) && text_is_like(answer, uuid));
}

int engine_get_values(const struct engine *engine, struct dcgm_entity entity, uint16_t *fields,
                      unsigned count, struct dcgm_value *values)
{
    if (entity.group == DCGM_ENTITY_GPU)
        return engine->api.get_gpu_values(engine->handle, (int)entity.id, fields, count, values);
    return DCGM_TRY(engine->api.get_entity_values, engine->handle, entity.group, (int)entity.id,
                    fields, count, values);
}

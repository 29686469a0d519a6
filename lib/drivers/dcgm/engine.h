/* The connection to one host engine. Any call may block for ever; one thread makes them all. */
#pragma once

#include "drivers/dcgm/abi.h"
#include "drivers/dcgm/flavour.h"

enum { UUID_SIZE = 96, ADDRESS_SIZE = 256 };

struct known_entity {
    struct dcgm_entity entity;
    char uuid[UUID_SIZE];
};

struct engine {
    const struct flavour *flavour;
    struct machine machine;    /* A copy without the descriptor: we may outlive the context. */
    char choice[ADDRESS_SIZE]; /* The flavour's variable, or "". */

    struct dcgm_functions api;
    bool loaded;

    bool connected;
    uintptr_t handle;
    unsigned connections; /* So far. What was made on an earlier one is gone. */
    int64_t next_attempt_ns;
    int failure; /* Of the latest attempt. */

    struct known_entity *entities;
    size_t entity_count;
    size_t entity_capacity;
    int64_t next_listing_ns;
};

/* These two do not block. Hang up before clearing. */
int engine_init(struct engine *engine, const struct flavour *flavour,
                const struct machine *machine);
void engine_clear(struct engine *engine);

/* Load and connect, unless that is done or has failed lately. Returns a reading's status. */
int engine_connect(struct engine *engine);
void engine_hang_up(struct engine *engine);

/* A call's result as a reading's status. Hangs up if it says that the engine has gone. */
int engine_check(struct engine *engine, int result);

/* Fill `entities` anew. Their ids change when MIG is reconfigured. */
int engine_list(struct engine *engine);

/* The GPU or MIG instance with this UUID. GPUGAUGE_E_UNSUPPORTED if the engine has none. */
int engine_find(struct engine *engine, const char *uuid, struct dcgm_entity *entity);

/* Whether it still has this UUID. An instance's id is its place among those that exist now. */
bool engine_confirm(struct engine *engine, const char *uuid, struct dcgm_entity entity);

/* The latest samples. Returns DCGM's result. */
int engine_get_values(const struct engine *engine, struct dcgm_entity entity, uint16_t *fields,
                      unsigned count, struct dcgm_value *values);

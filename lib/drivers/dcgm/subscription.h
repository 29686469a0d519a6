/*
 * The fields that an engine samples for us on one GPU and its MIG instances. These share a group,
 * since an engine has 64 for all its clients. Calls block, as those of engine.h do.
 */
#pragma once

#include "drivers/dcgm/engine.h"
#include "drivers/dcgm/field.h"
#include "os/clock.h"

/* NVIDIA's limit: at a shorter period the values look plausible and are wrong. */
#define PROFILING_PERIOD (100 * MILLISECOND)
#define SENSOR_PERIOD SECOND

enum { MOST_FIELDS = 64 };

/* An ordered set. */
struct field_list {
    struct field items[MOST_FIELDS];
    size_t count;
};

struct subscription {
    /* Set these and zero the rest. */
    char gpu_uuid[UUID_SIZE];
    bool of_profiling; /* Or else of sensors. Either kind goes on if the other fails. */

    struct subscriber *subscribers;
    struct field_list wanted; /* By any of them. Only `id` and `is_watched` count. */
    bool has_grown;           /* Since the latest attempt to arm. */
    int failure;              /* Of that attempt. */
    int64_t armed_ns;
    int64_t period_ns;
    int64_t sampled_ns; /* The time of the latest sample that anyone has seen. */

    unsigned connection; /* The one that these belong to. */
    uintptr_t group;
    uintptr_t field_group;
    bool has_group;
    bool has_field_group;
    bool is_armed;
};

/* The GPU itself, or one of its instances. */
struct subscriber {
    /* Set these and zero the rest. */
    char uuid[UUID_SIZE];
    struct subscription *subscription;

    struct field_list fields;
    struct subscriber *next;
    bool is_enrolled;
    bool is_in_group;
    struct dcgm_entity entity;
    int64_t zero_since_ns; /* Since when a busy GPU has read as idle, or 0. */
};

/* The field with this id, added as pending if it is new. Our tables never fill a list. */
struct field *field_list_get(struct field_list *list, uint16_t id);

/* Bring every field up to date, connecting and watching as needed. `buffer` has MOST_FIELDS. */
void subscriber_refresh(struct subscriber *subscriber, struct engine *engine,
                        struct dcgm_value *buffer);

/* Remove what it made in the engine. */
void subscription_cancel(struct subscription *subscription, struct engine *engine);

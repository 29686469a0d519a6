/* The devices of a set of files. One that is in several of them is here once, by its UUID. */
#pragma once

#include "model/device.h"

struct member {
    struct gpugauge_device *device;
    const char *host;  /* NULL if it is unknown. */
    size_t number;     /* Its place in the roster. */
    int64_t played_ns; /* Logs have given its readings up to here. */
    size_t file;       /* The latest that had it. */
    bool is_bystander; /* A GPU that was not watched, and is here for its partitions. */
};

/* Start from all zeros. */
struct roster {
    struct member **members;
    size_t count;
    size_t capacity;
    size_t file;           /* The number of the one that is being played. */
    size_t joins;          /* Counts the times that a file has brought a device. */
    uint32_t series_count; /* That recordings have brought. */
};

/*
 * Takes `device` over, and frees it if another file has brought it already: by its UUID, or without
 * one by its place on its host. `host` is not copied.
 */
int roster_join(struct roster *roster, struct gpugauge_device *device, const char *host,
                struct member **out);
void roster_clear(struct roster *roster);

/* Say that the present file has this member. */
void roster_meet(struct roster *roster, struct member *member);

/*
 * Each rank that is confined to a GPU of its own calls it gpu0. Where two of a host have one id,
 * all of that host's are numbered anew, in PCI order.
 */
void roster_tell_apart(struct roster *roster);

static inline struct member *member_of(const struct gpugauge_device *device)
{
    return device->driver_data;
}

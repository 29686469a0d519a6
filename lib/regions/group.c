#include "regions/group.h"

#include <gpugauge.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "os/error.h"

struct summary_copy {
    struct gpugauge_summary summary;
    struct gpugauge_energy energy;
    char name[];
};

/* A group starts with its name, so the address of a name serves as a key. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void group_free(void *argument)
{
    struct group *group = argument;

    repeats_free(group->repeats);
    free(group);
}

struct group *groups_find(void *const *groups, const char *name)
{
    struct group **node = tfind(&name, groups, compare_names);

    return node ? *node : NULL;
}

int groups_get(void **groups, const char *name, struct group **out)
{
    if ((*out = groups_find(groups, name)))
        return GPUGAUGE_OK;

    struct group *group = aligned_alloc(_Alignof(struct group), sizeof(*group));

    if (!group)
        return fail_no_memory();
    *group = (struct group){ 0 };

    int status = repeats_new(name, &group->repeats);

    if (!status) {
        group->name = repeats_get_summary(group->repeats)->name;
        if (!tsearch(group, groups, compare_names))
            status = fail_no_memory();
    }
    if (status)
        group_free(group);
    else
        *out = group;
    return status;
}

void groups_free(void *groups)
{
    tdestroy(groups, group_free);
}

int group_summarize(const struct group *group, struct gpugauge_summary **out)
{
    const struct gpugauge_summary *summary = repeats_get_summary(group->repeats);
    size_t name_size = strlen(summary->name) + 1;
    struct summary_copy *copy = malloc(sizeof(*copy) + name_size);

    if (!copy)
        return fail_no_memory();
    copy->summary = *summary;
    copy->summary.name = memcpy(copy->name, summary->name, name_size);
    if (summary->energy) {
        copy->energy = *summary->energy;
        copy->summary.energy = &copy->energy;
    }
    *out = &copy->summary;
    return GPUGAUGE_OK;
}

void gpugauge_summary_free(struct gpugauge_summary *summary)
{
    free(summary);
}

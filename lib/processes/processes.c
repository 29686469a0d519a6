/* The list of processes that users hold. */
#include <pwd.h>
#include <stdlib.h>

#include "os/text.h"
#include "processes/inquiry.h"
#include "sampling/context.h"
#include "sampling/selection.h"

enum {
    KNOWN_FLAGS =
        GPUGAUGE_PROCESSES_USERS | GPUGAUGE_PROCESSES_ARGUMENTS | GPUGAUGE_PROCESSES_GRAPHICS
};

struct gpugauge_processes {
    struct gpugauge_context *context;
    struct selection selection;
    unsigned flags;
    struct census census;
    struct process_rows rows;
    struct inquiry *stuck_scan;
    struct inquiry *stuck_arguments;
    bool scan_timed_out;
};

int gpugauge_processes_open(struct gpugauge_context *context, const char *devices, unsigned flags,
                            struct gpugauge_processes **out)
{
    if (flags & ~(unsigned)KNOWN_FLAGS)
        return fail(GPUGAUGE_E_ARGUMENT, "this release does not know all the flags in %#x", flags);

    struct gpugauge_processes *processes = calloc(1, sizeof(*processes));

    if (!processes)
        return fail_no_memory();

    int status = selection_parse(&processes->selection, context, devices, NULL);

    if (status) {
        selection_clear(&processes->selection);
        free(processes);
        return status;
    }
    processes->context = context_retain(context);
    processes->flags = flags;
    *out = processes;
    return GPUGAUGE_OK;
}

void gpugauge_processes_close(struct gpugauge_processes *processes)
{
    if (!processes || fork_guard_in_child(&processes->context->fork_guard))
        return;
    inquiry_abandon(processes->stuck_scan);
    inquiry_abandon(processes->stuck_arguments);
    rows_clear(&processes->rows);
    census_clear(&processes->census);
    selection_clear(&processes->selection);
    context_release(processes->context);
    free(processes);
}

static int take_census(struct gpugauge_processes *processes, struct census *census)
{
    const struct device_list *selected = &processes->selection.devices;
    struct device_list devices = { 0 };
    size_t kept = 0;
    int status = selection_update(&processes->selection, processes->context);

    if (!status)
        status = context_list_devices(processes->context, &devices);
    for (size_t i = 0; i < devices.count; i++) {
        struct gpugauge_device *device = devices.items[i];

        if (device->kind != GPUGAUGE_DEVICE_NIC &&
            (device_list_has(selected, device) || device_list_has(selected, device->parent)))
            devices.items[kept++] = device;
    }
    devices.count = kept;
    if (!status)
        status = census_take(census, &devices);
    device_list_clear(&devices);
    return status;
}

static int add_clients(struct gpugauge_processes *processes, const struct census *census,
                       struct process_rows *rows)
{
    struct client_list clients = { 0 };
    int status = inquire_clients(processes->context, &processes->stuck_scan, &clients);

    processes->scan_timed_out = status == GPUGAUGE_E_TIMEOUT;
    if (!status)
        status = rows_add_clients(rows, census, &clients, gpugauge_now());
    free(clients.items);
    return processes->scan_timed_out ? GPUGAUGE_OK : status;
}

static const struct process_row *find_named_user(const struct process_rows *rows, int64_t uid)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (rows->items[i].identity.uid == uid && rows->items[i].user[0])
            return &rows->items[i];
    }
    return NULL;
}

/* A directory server is asked once for as long as the user stays. Without a name, the number. */
static void name_user(struct process_row *row, const struct process_rows *rows,
                      const struct process_rows *earlier)
{
    uid_t uid = (uid_t)row->identity.uid;
    const struct process_row *known = find_named_user(earlier, uid);
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];

    if (known || (known = find_named_user(rows, uid)))
        text_copy(row->user, sizeof(row->user), known->user);
    else if (getpwuid_r(uid, &entry, strings, sizeof(strings), &found) == 0 && found)
        text_copy(row->user, sizeof(row->user), found->pw_name);
    else
        text_format(row->user, sizeof(row->user), "%u", uid);
}

static int identify(struct gpugauge_processes *processes, struct process_rows *rows)
{
    int status = GPUGAUGE_OK;

    for (size_t i = 0; i < rows->count; i++) {
        struct process_row *row = &rows->items[i];
        const struct gpugauge_device *device = row->usage.device;
        struct identity *identity = &row->identity;

        if (row_is_local(row))
            procfs_read_identity(processes->context->machine.root, row->usage.pid, identity);
        else if (device->ops->identify_process)
            device->ops->identify_process(device, row->usage.pid, identity);
        if ((processes->flags & GPUGAUGE_PROCESSES_USERS) && row->identity.uid != UID_UNKNOWN)
            name_user(row, rows, &processes->rows);
    }
    if (processes->flags & GPUGAUGE_PROCESSES_ARGUMENTS)
        status = inquire_arguments(processes->context, &processes->stuck_arguments, rows);
    return status == GPUGAUGE_E_TIMEOUT ? GPUGAUGE_OK : status;
}

static int list(struct gpugauge_processes *processes, struct census *census,
                struct process_rows *rows)
{
    const struct gpugauge_context *context = processes->context;
    int status = take_census(processes, census);

    if (!status) /* Only a real driver counts in another namespace than ours. */
        status = rows_add_census(
            rows, census, !context->is_hardware || procfs_has_host_pids(context->machine.root));
    if (!status && context->is_hardware && (processes->flags & GPUGAUGE_PROCESSES_GRAPHICS))
        status = add_clients(processes, census, rows);
    rows_merge(rows);
    return status ? status : identify(processes, rows);
}

int gpugauge_processes_read(struct gpugauge_processes *processes)
{
    struct census census = { 0 };
    struct process_rows rows = { 0 };
    unsigned mark = shortage_mark();
    int status = list(processes, &census, &rows);

    if (!status && shortage_since(mark)) /* Or a process would seem to belong to no job. */
        status = fail_shortage(shortage_since(mark), "cannot list the processes");
    if (status) {
        census_clear(&census);
        rows_clear(&rows);
        return status;
    }
    rows_publish(&rows, &processes->rows);
    census_clear(&processes->census);
    rows_clear(&processes->rows);
    processes->census = census;
    processes->rows = rows;
    return GPUGAUGE_OK;
}

const struct gpugauge_process *gpugauge_processes_get(const struct gpugauge_processes *processes,
                                                      size_t index)
{
    return index < processes->rows.count ? &processes->rows.items[index].process : NULL;
}

int gpugauge_processes_get_status(const struct gpugauge_processes *processes,
                                  const struct gpugauge_device *device)
{
    const struct census_answer *answer = census_find(&processes->census, device);

    if (!answer)
        return GPUGAUGE_E_NOT_FOUND;

    /* A card with no compute driver has no processes but those that the search finds. */
    bool search_suffices = answer->status == GPUGAUGE_E_UNSUPPORTED &&
                           device->has_unlisted_clients &&
                           (processes->flags & GPUGAUGE_PROCESSES_GRAPHICS);

    if (answer->status && !search_suffices)
        return answer->status;
    return processes->scan_timed_out ? GPUGAUGE_E_TIMEOUT : GPUGAUGE_OK;
}

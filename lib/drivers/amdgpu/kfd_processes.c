#include "drivers/amdgpu/kfd_processes.h"

#include <math.h>
#include <unistd.h>

#include "model/device.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/util.h"

/* A sum that a failed read has spoilt. It does not leave this file. */
enum { UNREADABLE = USAGE_UNKNOWN - 1 };

/* USAGE_UNKNOWN if the process has files for none of the nodes. */
static int64_t sum_figures(const struct kfd_roster *roster, uint32_t pid, unsigned nodes,
                           const char *name, int64_t scale)
{
    int64_t sum = USAGE_UNKNOWN;

    for (size_t i = 0; nodes >> i; i++) {
        uint64_t figure;
        int64_t scaled;
        int status = nodes >> i & 1
                         ? kfd_read_figure(roster->gate->root, pid, name, roster->ids[i], &figure)
                         : GPUGAUGE_E_UNSUPPORTED;

        if (status == GPUGAUGE_E_UNSUPPORTED)
            continue;
        if (status || __builtin_mul_overflow(figure, scale, &scaled) ||
            __builtin_add_overflow(MAX(sum, 0), scaled, &sum))
            return UNREADABLE;
    }
    return sum;
}

static int64_t earlier_sdma_ns(const struct kfd_processes *processes, uint32_t pid)
{
    for (size_t i = 0; i < processes->earlier.count; i++) {
        if (processes->earlier.items[i].pid == pid)
            return processes->earlier.items[i].sdma_ns;
    }
    return 0;
}

/* One that has copied stays, or on its return all its time would count again. */
static bool works_without_memory(const struct kfd_processes *processes, struct kfd_process *process,
                                 unsigned nodes)
{
    return earlier_sdma_ns(processes, process->pid) > 0 ||
           kfd_roster_has_queue(processes->roster, process, nodes);
}

/*
 * Add the processes that use the device. Unless `whole`, only their memory is wanted: reading the
 * copy engines' time waits on a kernel worker, and takes the lock of the GPU's scheduler.
 */
static int scan(const struct kfd_processes *processes, const struct gpugauge_device *device,
                bool whole, struct usage_list *usages)
{
    struct kfd_roster *roster = processes->roster;
    int status = kfd_roster_renew(roster, gpugauge_now());
    unsigned nodes = kfd_roster_find_nodes(roster, processes->gpu_id);

    for (size_t i = 0; !status && i < roster->count; i++) {
        struct kfd_process *process = &roster->processes[i];
        unsigned with_memory = process->with_memory & nodes;
        int64_t bytes = with_memory ? sum_figures(roster, process->pid, with_memory, "vram", 1) : 0;

        if (bytes == USAGE_UNKNOWN ||
            (bytes == 0 && !(whole && works_without_memory(processes, process, nodes))))
            continue;
        if (bytes == UNREADABLE && !works_without_memory(processes, process, nodes))
            return fail(GPUGAUGE_E_INVALID, "cannot tell whether process %u uses %s", process->pid,
                        device->id);

        struct usage *usage = usage_list_get(usages, device, process->pid);

        if (!usage)
            return GPUGAUGE_E_SYSTEM;
        usage->memory_bytes = bytes;
        if (whole) {
            int64_t sdma_ns = sum_figures(roster, process->pid, nodes, "sdma", 1000);

            usage->sdma_ns = MAX(sdma_ns, USAGE_UNKNOWN);
        }
    }
    return status;
}

int kfd_processes_list(const struct kfd_processes *processes, const struct gpugauge_device *device,
                       struct usage_list *usages)
{
    size_t first = usages->count;
    int status = processes->roster->latest_ids->items[0] ? scan(processes, device, true, usages)
                                                         : GPUGAUGE_E_UNSUPPORTED;

    for (size_t i = first; i < usages->count; i++)
        usages->items[i].memory_bytes = MAX(usages->items[i].memory_bytes, USAGE_UNKNOWN);
    return status;
}

/*
 * A sum over the living would fall as they exit, so each one's rise is added instead. While it
 * exits, a process's own figure reads 0, or falls to that of the queues which it closed before.
 */
static void accumulate_sdma(struct kfd_processes *processes)
{
    struct usage_list spare = processes->earlier;

    for (size_t i = 0; i < processes->latest.count; i++) {
        struct usage *usage = &processes->latest.items[i];
        int64_t before = earlier_sdma_ns(processes, usage->pid);

        if (usage->sdma_ns <= 0)
            usage->sdma_ns = before;
        processes->sdma_ns += (uint64_t)MAX(usage->sdma_ns - before, 0);
    }
    processes->earlier = processes->latest;
    processes->latest = spare;
}

static int read_totals(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct kfd_processes *processes = CONTAINER_OF(source, struct kfd_processes, totals);
    const struct gpugauge_device *device = channels[0]->reading.device;
    bool with_sdma = false;
    double memory = 0;
    int status = device->retired ? GPUGAUGE_E_LOST : amd_gate_check(processes->roster->gate, now);

    for (size_t i = 0; i < count; i++)
        with_sdma = with_sdma || channels[i]->key == METRIC_SDMA_TIME;
    processes->latest.count = 0;
    if (status || (status = scan(processes, device, with_sdma, &processes->latest)))
        return status;
    for (size_t i = 0; i < processes->latest.count; i++) {
        int64_t bytes = processes->latest.items[i].memory_bytes;

        memory += bytes == UNREADABLE ? NAN : (double)bytes;
    }
    if (with_sdma)
        accumulate_sdma(processes);
    for (size_t i = 0; i < count; i++)
        channel_set(channels[i], channels[i]->key == METRIC_SDMA_TIME
                                     ? (double)processes->sdma_ns / 1e9
                                     : memory);
    return GPUGAUGE_OK;
}

int kfd_processes_bind(struct kfd_processes *processes, struct binding *binding)
{
    const struct kfd_roster *roster = processes->roster;

    if (!roster->latest_ids->items[0] || faccessat(roster->gate->root, KFD_PROCESSES, F_OK, 0) != 0)
        return GPUGAUGE_E_UNSUPPORTED;
    return binding_add(binding, &processes->totals, NULL, NULL, binding->metric)
               ? GPUGAUGE_OK
               : GPUGAUGE_E_SYSTEM;
}

void kfd_processes_init(struct kfd_processes *processes, struct kfd_roster *roster, uint32_t gpu_id)
{
    *processes = (struct kfd_processes){
        .totals = { "kfd processes", 250 * MILLISECOND, LANE_SLOW, read_totals },
        .roster = roster,
        .gpu_id = gpu_id,
    };
}

void kfd_processes_close(struct kfd_processes *processes)
{
    usage_list_clear(&processes->earlier);
    usage_list_clear(&processes->latest);
}

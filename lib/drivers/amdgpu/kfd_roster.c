#include "drivers/amdgpu/kfd_roster.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

/* For allocations that leave the card's total as it was, since as much was freed. */
#define SWEEP_PERIOD (5 * SECOND)

int kfd_read_figure(int root, uint32_t pid, const char *name, uint32_t gpu_id, uint64_t *figure)
{
    char path[128];

    text_format(path, sizeof(path), KFD_PROCESSES "/%u/%s_%u", pid, name, gpu_id);

    int status = file_read_u64(root, path, 10, figure);

    return status == GPUGAUGE_E_LOST ? GPUGAUGE_E_UNSUPPORTED : status;
}

bool kfd_has_processes(int root)
{
    enum { LINKS_OF_AN_EMPTY_FOLDER = 2 };
    struct listing processes;
    struct stat about;

    if (fstatat(root, KFD_PROCESSES, &about, 0) != 0 || about.st_nlink == LINKS_OF_AN_EMPTY_FOLDER)
        return false;
    listing_read(root, KFD_PROCESSES, &processes);

    bool any = processes.count > 0;

    listing_free(&processes);
    return any;
}

unsigned kfd_roster_find_nodes(const struct kfd_roster *roster, uint32_t gpu_id)
{
    unsigned nodes = 0;

    for (size_t i = 0; i < ARRAY_LEN(roster->ids) && roster->ids[i]; i++)
        nodes |= (unsigned)(gpu_id == 0 || gpu_id == roster->ids[i]) << i;
    return nodes;
}

static void find_queues(const struct kfd_roster *roster, struct kfd_process *process)
{
    int root = roster->gate->root;
    unsigned mark = shortage_mark();
    struct listing queues;
    char path[128];

    text_format(path, sizeof(path), KFD_PROCESSES "/%u/queues", process->pid);
    listing_read(root, path, &queues);
    process->with_queues = 0;
    for (size_t i = 0; i < queues.count; i++) {
        uint64_t gpu_id;

        text_format(path, sizeof(path), KFD_PROCESSES "/%u/queues/%s/gpuid", process->pid,
                    queues.entries[i]->d_name);
        if (!file_read_u64(root, path, 10, &gpu_id) && gpu_id > 0 && gpu_id <= UINT32_MAX)
            process->with_queues |= kfd_roster_find_nodes(roster, (uint32_t)gpu_id);
    }
    listing_free(&queues);
    process->knows_queues = !shortage_since(mark);
}

bool kfd_roster_has_queue(const struct kfd_roster *roster, struct kfd_process *process,
                          unsigned nodes)
{
    if (!process->knows_queues)
        find_queues(roster, process);
    return process->with_queues & nodes;
}

static void examine(const struct kfd_roster *roster, struct kfd_process *process)
{
    process->knows_queues = false;
    if (!roster->ids[1]) /* With one node, asking costs as much as reading. */
        process->with_memory = 1;
    for (size_t i = 0; i < ARRAY_LEN(roster->ids) && roster->ids[i]; i++) {
        uint64_t bytes;

        if (process->with_memory >> i & 1)
            continue;

        int status =
            kfd_read_figure(roster->gate->root, process->pid, "vram", roster->ids[i], &bytes);

        if (status ? status != GPUGAUGE_E_UNSUPPORTED : bytes > 0)
            process->with_memory |= 1U << i;
    }
}

/* Whether a process may have come to a node since the last sweep. If so, the next one begins. */
static bool begin_sweep(struct kfd_roster *roster, int64_t now)
{
    const struct amd_gate *gate = roster->gate;
    char used[sizeof(roster->used)];
    bool due = amd_card_read_fact(gate->root, &gate->card, roster->used_file, used, sizeof(used)) ||
               strcmp(used, roster->used) != 0 || now - roster->swept_ns >= SWEEP_PERIOD;

    if (due) {
        text_copy(roster->used, sizeof(roster->used), used);
        roster->swept_ns = now;
    }
    return due;
}

static void follow_nodes(struct kfd_roster *roster)
{
    for (size_t i = 0; i < ARRAY_LEN(roster->ids); i++) {
        uint32_t gpu_id = roster->latest_ids->items[i];

        if (roster->ids[i] != gpu_id)
            roster->count = 0;
        roster->ids[i] = gpu_id;
    }
}

/* Fill `processes` from a listing, keeping what is known of those in the roster. Returns how many.
 */
static size_t merge(const struct kfd_roster *roster, const struct listing *pids, bool sweeps,
                    struct kfd_process *processes)
{
    size_t known = 0;
    size_t count = 0;

    for (size_t i = 0; i < pids->count; i++) {
        uint64_t pid;

        if (!text_to_u64(pids->entries[i]->d_name, 10, &pid) || pid > UINT32_MAX)
            continue;
        while (known < roster->count && roster->processes[known].pid < pid)
            known++;

        bool is_new = known == roster->count || roster->processes[known].pid != pid;

        processes[count] =
            is_new ? (struct kfd_process){ (uint32_t)pid } : roster->processes[known];
        if (is_new || sweeps)
            examine(roster, &processes[count]);
        count++;
    }
    return count;
}

int kfd_roster_renew(struct kfd_roster *roster, int64_t now)
{
    struct listing pids;
    int status = listing_read(roster->gate->root, KFD_PROCESSES, &pids);
    struct kfd_process *processes = calloc(pids.count + 1, sizeof(*processes));

    if (!processes) {
        listing_free(&pids);
        return fail_no_memory();
    }
    follow_nodes(roster);
    roster->count = merge(roster, &pids, pids.count > 0 && begin_sweep(roster, now), processes);
    free(roster->processes);
    roster->processes = processes;
    listing_free(&pids);
    return status;
}

void kfd_roster_init(struct kfd_roster *roster, struct amd_gate *gate, const struct kfd_ids *ids,
                     bool has_host_memory)
{
    *roster = (struct kfd_roster){
        .gate = gate,
        .latest_ids = ids,
        .used_file = has_host_memory ? "mem_info_gtt_used" : "mem_info_vram_used",
    };
}

void kfd_roster_close(struct kfd_roster *roster)
{
    free(roster->processes);
}

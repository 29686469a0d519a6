#include "clocks/neighbours.h"

#include <gpugauge.h>
#include <limits.h>
#include <unistd.h>

#include "clocks/choice.h"
#include "os/file.h"
#include "os/text.h"
#include "procfs/procfs.h"
#include "sampling/context.h"

/* A lock often needs sudo, which does not make a stranger of the user who ran it. */
static bool is_us(int64_t uid)
{
    const char *sudo_text = geteuid() == 0 ? environment_get("SUDO_UID") : NULL;
    int64_t sudo_uid;

    return uid == geteuid() || (sudo_text && text_to_i64(sudo_text, &sudo_uid) && uid == sudo_uid);
}

/* In a simulation we and our parent play the job, whether or not proc/ shows us. */
static bool is_simulated_job(const struct gpugauge_process *process)
{
    return process->device->context->simulated &&
           (process->pid == (uint32_t)getpid() || process->pid == (uint32_t)getppid());
}

/* A display server sits on every GPU of a workstation. A pid that proc/ hides is not ours. */
static int check_process(const struct gpugauge_process *process)
{
    char user[32] = "another user";

    if (process->graphics_only || process->outside_namespace || is_us(process->uid) ||
        is_simulated_job(process))
        return GPUGAUGE_OK;
    if (process->uid >= 0)
        text_format(user, sizeof(user), "user %u", (unsigned)process->uid);
    return fail(GPUGAUGE_E_BUSY,
                "process %u of %s is running on it; wait for that, or choose another GPU",
                process->pid, user);
}

/* Whether it has a compute driver open. True if that is kept from us. */
static bool may_compute(int root, uint32_t pid)
{
    char path[PATH_MAX];
    struct listing files;
    bool found = listing_read(root, procfs_path(path, pid, "fd"), &files) == GPUGAUGE_E_PERMISSION;

    for (size_t i = 0; !found && i < files.count; i++) {
        char target[32] = "";

        text_format(path, sizeof(path), "proc/%u/fd/%s", pid, files.entries[i]->d_name);
        if (readlinkat(root, path, target, sizeof(target) - 1) < 0)
            found = errno != ENOENT;
        else
            found = text_after(target, "/dev/kfd") || text_after(target, "/dev/nvidia");
    }
    listing_free(&files);
    return found;
}

static size_t count_own_computers(int root, bool we_may_compute)
{
    struct listing entries;
    uint32_t self = 0;
    uint64_t pid;
    size_t count = we_may_compute;

    procfs_read_self(root, &self);
    listing_read(root, "proc", &entries);
    for (size_t i = 0; i < entries.count; i++)
        count += text_to_u64(entries.entries[i]->d_name, 10, &pid) && pid != self &&
                 may_compute(root, (uint32_t)pid);
    listing_free(&entries);
    return count;
}

static bool is_hidden_computer(const struct gpugauge_process *process,
                               const struct gpugauge_device *gpu)
{
    return process->outside_namespace && !process->graphics_only &&
           device_physical(process->device) == gpu;
}

/* A process may be on several partitions. */
static size_t count_hidden_computers(const struct gpugauge_processes *processes,
                                     const struct gpugauge_device *gpu)
{
    const struct gpugauge_process *process;
    size_t count = 0;

    for (size_t i = 0; (process = gpugauge_processes_get(processes, i)); i++) {
        bool is_new = is_hidden_computer(process, gpu);

        for (size_t k = 0; is_new && k < i; k++) {
            const struct gpugauge_process *earlier = gpugauge_processes_get(processes, k);

            is_new = earlier->pid != process->pid || !is_hidden_computer(earlier, gpu);
        }
        count += is_new;
    }
    return count;
}

/*
 * In a container the driver's pids are the host's, and any of them may be our own. But if there are
 * more than the container has processes that could compute, one at least is not.
 */
static int check_container(const struct gpugauge_processes *processes,
                           const struct gpugauge_device *gpu, bool we_may_compute)
{
    size_t hidden = count_hidden_computers(processes, gpu);

    if (hidden == 0 || hidden <= count_own_computers(gpu->context->machine.root, we_may_compute))
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_BUSY, "a process from outside this container is running on it; wait for "
                                 "that, or choose another GPU");
}

/* A driver that has no list, or none for us, and a GPU that sleeps, are no reason to refuse. */
static int check_answered(const struct gpugauge_processes *processes,
                          const struct gpugauge_device *gpu)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; (device = gpugauge_context_get_device(gpu->context, i)); i++) {
        int answer = gpugauge_processes_get_status(processes, device);

        if (device_physical(device) == gpu && answer && answer != GPUGAUGE_E_NOT_FOUND &&
            answer != GPUGAUGE_E_UNSUPPORTED && answer != GPUGAUGE_E_PERMISSION &&
            answer != GPUGAUGE_E_ASLEEP)
            return fail(answer, "its processes cannot be listed: %s", gpugauge_status_name(answer));
    }
    return GPUGAUGE_OK;
}

static int check_gpu(const struct gpugauge_processes *processes, const struct gpugauge_device *gpu,
                     bool we_may_compute)
{
    const struct gpugauge_process *process;
    int status = check_answered(processes, gpu);

    for (size_t i = 0; !status && (process = gpugauge_processes_get(processes, i)); i++) {
        if (device_physical(process->device) == gpu)
            status = check_process(process);
    }
    if (!status)
        status = check_container(processes, gpu, we_may_compute);
    return status ? choice_fail_lock(gpu, status) : GPUGAUGE_OK;
}

int neighbours_check(const char *devices, const struct device_list *gpus, bool we_may_compute)
{
    struct gpugauge_processes *processes = NULL;
    int status = gpugauge_processes_open(gpus->items[0]->context, devices ? devices : "visible", 0,
                                         &processes);

    if (!status)
        status = gpugauge_processes_read(processes);
    for (size_t i = 0; !status && i < gpus->count; i++)
        status = check_gpu(processes, gpus->items[i], we_may_compute);
    gpugauge_processes_close(processes);
    return status;
}

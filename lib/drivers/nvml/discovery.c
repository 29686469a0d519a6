/* Starting the library and finding its GPUs, without waiting on any that is sick. */
#include "drivers/nvml/devices.h"
#include "drivers/nvml/mig.h"
#include "drivers/nvml/patience.h"
#include "drivers/nvml/rest.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/task.h"

enum { MOST_GPUS = 256 };

/* `body` must enter the session, and end with end_errand(). */
static int start_errand(struct nvml_session *session, _Atomic enum nvml_errand *state,
                        int (*body)(void *), void *argument, struct task **task)
{
    *state = ERRAND_RUNNING;
    session->references++;

    int status = task_start(body, argument, task);

    if (status) {
        *state = ERRAND_NONE;
        session->references--;
    }
    return status;
}

static int end_errand(struct nvml_session *session, _Atomic enum nvml_errand *state)
{
    nvml_session_leave(session, GPUGAUGE_OK);
    session->last_progress_ns = gpugauge_now();
    *state = ERRAND_NONE;
    nvml_session_release(session);
    return GPUGAUGE_OK;
}

/* Stop waiting. True if it has ended, so that what it wrote may be read. */
static bool leave_errand(struct task *task, _Atomic enum nvml_errand *state)
{
    enum nvml_errand running = ERRAND_RUNNING;

    if (atomic_compare_exchange_strong(state, &running, ERRAND_STUCK)) {
        task_abandon(task, NULL);
        return false;
    }
    task_wait(task, NEVER);
    task_finish(task); /* For any shortage that it met. */
    return true;
}

static int survey(void *argument)
{
    struct nvml_session *session = argument;

    nvml_session_enter(session);
    session->survey_result = nvml_session_start(session);
    if (!session->survey_result)
        session->survey_result = NVML_TRY(session->api.get_count, &session->surveyed_count);
    return end_errand(session, &session->survey);
}

static int explain(const struct nvml_session *session, const struct nvml_bus *bus, int result)
{
    const char *title = session->vendor->title;

    switch (result) {
    case NV_ERROR_DRIVER_NOT_LOADED:
        if (bus->functions.count == 0)
            return fail(GPUGAUGE_E_NOT_FOUND,
                        "%s's library is installed, but its kernel driver is not loaded and none "
                        "of its GPUs is on the PCI bus",
                        title);
        return fail(GPUGAUGE_E_INVALID,
                    "a GPU is at %s, but %s's kernel driver is not loaded; run 'modprobe %s', and "
                    "see dmesg if that fails",
                    bus->functions.entries[0]->d_name, title, session->vendor->name);
    case NV_ERROR_LIB_RM_VERSION_MISMATCH:
        return fail(GPUGAUGE_E_INVALID,
                    "%s's library and kernel driver are of different versions, as after an "
                    "upgrade; reboot, or reload the kernel driver",
                    title);
    case NV_ERROR_NO_PERMISSION:
    case NV_ERROR_OPERATING_SYSTEM:
        return fail(GPUGAUGE_E_PERMISSION,
                    "this user may not use /dev/%s*; join their group, or ask for a GPU in this "
                    "job or container",
                    session->vendor->name);
    default:
        return fail(GPUGAUGE_E_INVALID,
                    "%s's library does not start (NVML error %d); see dmesg, and restart a "
                    "container that has lost access to its GPUs",
                    title, result);
    }
}

static int fail_stuck(const struct nvml_session *session)
{
    return fail(GPUGAUGE_E_TIMEOUT,
                "%s's library does not answer, which a hung GPU can cause; see dmesg",
                session->vendor->title);
}

static struct nvml_gpu *enlist(struct nvml_session *session, const char *address)
{
    struct nvml_gpu *gpu = nvml_gpu_append(session, &session->gpus);

    if (!gpu)
        return NULL;
    gpu->index = session->gpu_count++;
    if (address) {
        pthread_mutex_lock(&session->identity_lock);
        pci_normalize(address, gpu->identity.pci);
        pthread_mutex_unlock(&session->identity_lock);
    }
    return gpu;
}

static int enlist_by_index(struct nvml_session *session, struct nvml_patience *patience)
{
    struct task *task;

    if (session->survey != ERRAND_NONE)
        return fail_stuck(session);

    int status = start_errand(session, &session->survey, survey, session, &task);

    if (status)
        return status;
    nvml_patience_wait_for_library(patience, task);
    if (!leave_errand(task, &session->survey))
        return fail_stuck(session);
    if (session->survey_result)
        return explain(session, patience->bus, session->survey_result);
    if (session->surveyed_count > MOST_GPUS)
        return fail(GPUGAUGE_E_INVALID, "%s's library claims to have %u GPUs",
                    session->vendor->title, session->surveyed_count);
    while (session->gpu_count < session->surveyed_count) {
        if (!enlist(session, NULL))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

static int enlist_by_address(struct nvml_session *session, const struct nvml_bus *bus)
{
    for (size_t i = 0; i < bus->functions.count; i++) {
        const char *address = bus->functions.entries[i]->d_name;

        struct nvml_gpu *gpu = nvml_find_at(session, address);

        if (!gpu && !(gpu = enlist(session, address)))
            return GPUGAUGE_E_SYSTEM;
        pci_power_open(&gpu->power, session->machine->root, address);
    }
    return GPUGAUGE_OK;
}

static int probe(void *argument)
{
    struct nvml_gpu *gpu = argument;

    nvml_session_enter(gpu->session);
    gpu->census.complete =
        !gpu->resting && !nvml_gpu_attach(gpu) && !nvml_mig_take_census(gpu, &gpu->census);
    return end_errand(gpu->session, &gpu->probe);
}

static bool needs_probe(struct nvml_gpu *gpu)
{
    return gpu->probe == ERRAND_NONE && (!gpu->identified || gpu->identity.has_mig) &&
           !nvml_gpu_is_asleep(gpu);
}

static int probe_all(struct nvml_session *session, struct nvml_patience *patience)
{
    int64_t began = gpugauge_now();
    int status = GPUGAUGE_OK;

    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (!status && needs_probe(gpu))
            status = start_errand(session, &gpu->probe, probe, gpu, &gpu->task);
    }
    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (gpu->task)
            nvml_patience_wait_for_gpu(patience, gpu->task, began);
    }
    FOR_EACH_GPU(gpu, session->gpus)
    {
        gpu->has_new_census =
            gpu->task && leave_errand(gpu->task, &gpu->probe) && gpu->census.complete;
        gpu->task = NULL;
    }
    return status;
}

static int hand_over(struct nvml_session *session, struct device_list *found)
{
    const struct nvml_vendor *vendor = session->vendor;
    int status = GPUGAUGE_OK;

    if (!session->gpus)
        return fail(GPUGAUGE_E_NOT_FOUND,
                    "%s's driver %s has no GPU that this process may use; ask for one in this job "
                    "or container",
                    vendor->title, session->driver_version);
    FOR_EACH_GPU(gpu, session->gpus)
    {
        if ((uint16_t)nvml_gpu_copy_identity(gpu).pci_id == vendor->rival_pci_vendor)
            return fail(GPUGAUGE_E_INVALID,
                        "what was loaded as %s's library answers for another vendor's GPUs; name "
                        "the right one in %s",
                        vendor->title, vendor->variable);
        if (!status && !gpu->device)
            status = nvml_devices_add_gpu(gpu, found);
        if (!status && gpu->has_new_census)
            status = nvml_mig_follow_census(gpu, found);
    }
    return status;
}

/* What was seen during one is not believed: a GPU might be woken, or keep half an identity. */
static int check_shortage(unsigned mark)
{
    int shortage = shortage_since(mark);

    return shortage ? fail_shortage(shortage, "cannot look for GPUs") : GPUGAUGE_OK;
}

static int find_gpus(struct nvml_session *session, const struct nvml_bus *bus, unsigned mark)
{
    struct nvml_patience patience = nvml_patience_begin(session, bus);

    /* Starting NVML in the usual way would wake them all. */
    if (bus->asleep > 0 && !session->gpus && session->survey == ERRAND_NONE) {
        session->by_address = true;
        session->attach_none = bus->functions.count > 1;
    }

    int status =
        session->by_address ? enlist_by_address(session, bus) : enlist_by_index(session, &patience);

    if (status || (status = check_shortage(mark)) || (status = probe_all(session, &patience)))
        return status;
    nvml_bus_place_silent_gpus(session, bus);
    return check_shortage(mark);
}

/* The library holds all its GPUs or none, so only one that is alone can be let go. */
static int allow_rest(struct nvml_session *session, const struct nvml_bus *bus)
{
    if (session->rest || session->gpu_count != 1 || bus->functions.count != 1)
        return GPUGAUGE_OK;

    int status = nvml_rest_start(session->gpus, &session->rest);

    session->by_address |= session->rest != NULL;
    return status;
}

int nvml_discover(void *state, struct device_list *found)
{
    struct nvml_session *session = state;
    unsigned mark = shortage_mark();
    struct nvml_bus bus;
    int status = nvml_session_load(session);

    if (status)
        return status;
    nvml_bus_read(session, &bus);
    if (!(status = check_shortage(mark)) && !(status = find_gpus(session, &bus, mark)))
        status = hand_over(session, found);
    if (!status)
        status = allow_rest(session, &bus);
    listing_free(&bus.functions);
    return status;
}

#include <string.h>

#include "drivers/inventory.h"
#include "health/examination.h"
#include "procfs/procfs.h"

/* Jobs and containers are given some of the GPUs, and sysfs shows them all. */
enum confinement { UNCONFINED, IN_JOB, IN_CONTAINER };

struct search {
    const struct examination *examination;
    enum confinement confinement;
    const struct loaded_driver *driver;
    size_t own_gpus; /* Of that driver's vendor on the bus, as are the next. */
    size_t lent_gpus;
};

static enum confinement find_confinement(int root)
{
    struct identity identity;
    uint32_t self;

    if (!procfs_has_host_pids(root))
        return IN_CONTAINER;
    if (procfs_read_self(root, &self))
        return UNCONFINED;
    procfs_read_identity(root, self, &identity);
    if (identity.owner.container_id[0])
        return IN_CONTAINER;
    return identity.owner.slurm_job[0] ? IN_JOB : UNCONFINED;
}

static bool is_examined(const struct examination *examination, const char *address)
{
    for (size_t i = 0; i < examination->count; i++) {
        if (strcmp(examination->checkups[i].device->pci, address) == 0)
            return true;
    }
    return false;
}

static bool is_broken(const struct loaded_driver *driver)
{
    return driver->status && driver->status != GPUGAUGE_E_NOT_FOUND;
}

static void look_for(const struct inventory_item *gpu, void *argument)
{
    struct search *search = argument;
    struct symptom symptom = { "gpu_missing", FAULT,
                               "look for the cause in the kernel's log, and reboot the host" };
    const char *why =
        search->driver->status ? search->driver->message : "its driver does not list it";

    search->lent_gpus += gpu->custody == CUSTODY_OTHER;
    search->own_gpus += gpu->custody != CUSTODY_OTHER;
    if (is_examined(search->examination, gpu->address))
        return;
    if (gpu->custody == CUSTODY_NONE) {
        why = "no kernel driver has it";
    } else if (gpu->custody == CUSTODY_OTHER) {
        symptom = (struct symptom){ "gpu_unexamined", HARMLESS };
        why = "a driver other than its vendor's has it";
    } else if (is_broken(search->driver)) {
        return; /* That is the finding. */
    } else if (gpu->custody == CUSTODY_WITHHELD || search->confinement) {
        symptom =
            (struct symptom){ "gpu_unexamined", UNKNOWN, "check on the host, outside any job" };
        why = "it was not given to this job or container";
    }
    diagnosis_add(search->examination->diagnosis, NULL, symptom,
                  "the GPU at %s is on the bus, but %s", gpu->address, why);
}

static void judge_driver(const struct search *search)
{
    const struct loaded_driver *driver = search->driver;
    /* A container's libraries and device nodes say nothing of the host's. */
    bool is_local = driver->status == GPUGAUGE_E_PERMISSION || search->confinement == IN_CONTAINER;
    bool is_needed = search->own_gpus > 0 || search->lent_gpus == 0;

    if (is_broken(driver) && is_needed)
        diagnosis_add(search->examination->diagnosis, NULL,
                      (struct symptom){ "driver_broken", is_local ? UNKNOWN : FAULT }, "%s: %s",
                      driver->ops->name, driver->message);
}

int examine_absentees(const struct examination *examination)
{
    struct gpugauge_context *context = examination->context;

    if (!examination->of_whole_machine || !context->is_hardware)
        return GPUGAUGE_OK;

    enum confinement confinement = find_confinement(context->machine.root);

    pthread_mutex_lock(&context->discovery_lock);
    for (size_t i = 0; i < context->driver_count; i++) {
        struct search search = { examination, confinement, &context->drivers[i] };

        inventory_walk(context->machine.root, search.driver->ops, look_for, &search);
        judge_driver(&search);
    }
    pthread_mutex_unlock(&context->discovery_lock);
    return GPUGAUGE_OK;
}

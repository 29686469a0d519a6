#include "drivers/nvml/bus.h"

#include <stdlib.h>
#include <string.h>

#include "drivers/nvml/gpu.h"
#include "drivers/pci_sysfs.h"

/* The driver takes its interrupts when it starts a GPU, and returns them when it stops it. */
uint64_t nvml_bus_find_running(const struct nvml_session *session, const struct nvml_bus *bus)
{
    uint64_t running = 0;

    for (size_t i = 0; i < MIN(bus->functions.count, 64); i++) {
        int fd;

        if (!pci_open(session->machine->root, bus->functions.entries[i]->d_name, "msi_irqs", &fd))
            running |= UINT64_C(1) << i;
        file_close(&fd);
    }
    return running;
}

void nvml_bus_read(const struct nvml_session *session, struct nvml_bus *bus)
{
    struct listing *functions = &bus->functions;
    int root = session->machine->root;
    size_t kept = 0;

    *bus = (struct nvml_bus){ 0 };
    pci_list(root, session->vendor->pci_vendor, PCI_CLASS_DISPLAY | PCI_CLASS_ACCELERATOR,
             functions);
    for (size_t i = 0; i < functions->count; i++) {
        struct dirent *entry = functions->entries[i];
        if (pci_has_other_driver(root, entry->d_name, session->vendor->name)) {
            free(entry);
            continue;
        }
        functions->entries[kept++] = entry;
        bus->asleep += pci_is_suspended(root, entry->d_name);
    }
    functions->count = kept;
}

struct nvml_gpu *nvml_find_at(struct nvml_session *session, const char *address)
{
    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (strcmp(nvml_gpu_copy_identity(gpu).pci, address) == 0)
            return gpu;
    }
    return NULL;
}

void nvml_bus_place_silent_gpus(struct nvml_session *session, const struct nvml_bus *bus)
{
    /* In a container the kernel lists more GPUs than NVML does, and nothing follows. */
    if (bus->functions.count != session->gpu_count)
        return;
    for (size_t i = 0; i < bus->functions.count; i++) {
        const char *address = bus->functions.entries[i]->d_name;
        struct nvml_gpu *silent = nvml_find_at(session, address) ? NULL : nvml_find_at(session, "");

        if (!silent)
            continue;
        pthread_mutex_lock(&session->identity_lock);
        if (!silent->identified && !silent->identity.pci[0])
            pci_normalize(address, silent->identity.pci);
        pthread_mutex_unlock(&session->identity_lock);
    }
}

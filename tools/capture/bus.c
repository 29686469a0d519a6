#include "capture/capture.h"
#include "drivers/inventory.h"
#include "drivers/pci_sysfs.h"
#include "os/text.h"

#define FILES                                                                          \
    "{vendor,device,class,revision,subsystem_{vendor,device},uevent,driver,numa_node," \
    "local_cpulist,power/runtime_status,{current,max}_link_{speed,width}}"

static void add_with_bridges(struct capture *capture, const char *address)
{
    char ancestry[PCI_ANCESTRY][PCI_TEXT_SIZE];
    char pattern[512];

    pci_trace_ancestry(capture->context->machine.root, address, ancestry);
    for (size_t i = 0; i < PCI_ANCESTRY && ancestry[i][0]; i++) {
        text_format(pattern, sizeof(pattern), "sys/bus/pci/devices/%s/" FILES, ancestry[i]);
        capture_tree(capture, pattern);
    }
}

static void add_gpu(const struct inventory_item *gpu, void *capture)
{
    add_with_bridges(capture, gpu->address);
}

void capture_bus(struct capture *capture)
{
    const struct gpugauge_device *device;

    for (size_t i = 0; i < hardware_driver_count; i++)
        inventory_walk(capture->context->machine.root, hardware_drivers[i], add_gpu, capture);
    for (size_t i = 0; (device = gpugauge_context_get_device(capture->context, i)); i++) {
        if (device->pci[0] && !device->parent)
            add_with_bridges(capture, device->pci);
    }
}

#include "drivers/inventory.h"

#include "drivers/pci_sysfs.h"

static enum custody find_custody(int root, const char *address, const struct driver *driver)
{
    if (pci_has_other_driver(root, address, driver->name))
        return CUSTODY_OTHER;
    if (!pci_has_other_driver(root, address, "")) /* Which any driver would be. */
        return CUSTODY_NONE;
    return driver->is_withheld && driver->is_withheld(root, address) ? CUSTODY_WITHHELD
                                                                     : CUSTODY_VENDOR;
}

void inventory_walk(int root, const struct driver *driver,
                    void (*visit)(const struct inventory_item *item, void *argument),
                    void *argument)
{
    struct listing functions;

    if (!driver->pci_vendor)
        return;
    pci_list(root, driver->pci_vendor, PCI_CLASS_DISPLAY | PCI_CLASS_ACCELERATOR, &functions);
    for (size_t i = 0; i < functions.count; i++) {
        const char *address = functions.entries[i]->d_name;

        visit(&(struct inventory_item){ address, find_custody(root, address, driver) }, argument);
    }
    listing_free(&functions);
}

/* NVIDIA's GPUs, through libnvidia-ml. */
#include <string.h>
#include <unistd.h>

#include "drivers/nvml/gpu.h"
#include "drivers/nvml/timing.h"
#include "os/text.h"

#define PROC_GPUS "proc/driver/nvidia/gpus"

/* NVML does not name the chip, but each has its own blocks of 128 PCI device ids. */
static const char *name_chip(uint32_t pci_device)
{
    static const struct {
        uint16_t block;
        char name[6];
    } chips[] = {
        { 0x1d80, "GV100" }, { 0x1e00, "TU102" }, { 0x1e80, "TU104" }, { 0x1f00, "TU106" },
        { 0x1f80, "TU117" }, { 0x2080, "GA100" }, { 0x2180, "TU116" }, { 0x2200, "GA102" },
        { 0x2280, "GB20B" }, { 0x2300, "GH100" }, { 0x2380, "GH100" }, { 0x2400, "GA103" },
        { 0x2480, "GA104" }, { 0x2500, "GA106" }, { 0x2580, "GA107" }, { 0x2680, "AD102" },
        { 0x2700, "AD103" }, { 0x2780, "AD104" }, { 0x2800, "AD106" }, { 0x2880, "AD107" },
        { 0x2900, "GB100" }, { 0x2980, "GB102" }, { 0x2b00, "GB10B" }, { 0x2b80, "GB202" },
        { 0x2c00, "GB203" }, { 0x2d00, "GB206" }, { 0x2d80, "GB207" }, { 0x2e00, "GB20B" },
        { 0x2f00, "GB205" }, { 0x3180, "GB110" }, { 0x3200, "GB112" },
    };

    for (size_t i = 0; i < ARRAY_LEN(chips); i++) {
        if (chips[i].block == (pci_device & 0xff80))
            return chips[i].name;
    }
    return NULL;
}

static void fill_timing(const struct nvml_identity *identity, struct gpugauge_device *device)
{
    struct nvidia_timing timing;

    nvidia_timing_find(device->name, identity->architecture, &timing);
    device->power_timing = identity->has_instant_power ? timing.instant : timing.classic;
    device->energy_timing = timing.energy;
}

static const struct nvml_vendor nvidia = {
    .id = NVML_NVIDIA,
    .name = "nvidia",
    .title = "NVIDIA",
    .pci_vendor = PCI_VENDOR_NVIDIA,
    .library_name = "nvml",
    .variable = "GPUGAUGE_NVML_LIBRARY",
    .files =
        (const char *const[]){ "libnvidia-ml.so.1", "/usr/lib/wsl/lib/libnvidia-ml.so.1", NULL },
    .rival_symbol = "ixmlDeviceGetBoardPosition",
    .rival_pci_vendor = PCI_VENDOR_ILUVATAR,
    .link_type = "nvlink",
    .name_chip = name_chip,
    .fill_timing = fill_timing,
};

/* A container has only its own GPUs' entries and nodes, and a device cgroup refuses the others. */
static bool is_withheld(int root, const char *address)
{
    char path[256];
    char information[1024];
    uint64_t minor;

    text_format(path, sizeof(path), PROC_GPUS "/%s", address);
    if (faccessat(root, path, F_OK, 0) != 0)
        return faccessat(root, PROC_GPUS, F_OK, 0) == 0;
    text_append(path, sizeof(path), "/information");
    file_read_text(root, path, information, sizeof(information));

    const char *field = strstr(information, "Device Minor:");

    if (!field)
        return false;
    field += strcspn(field, "0123456789\n");
    if (!text_scan_u64(&field, 10, &minor))
        return false;
    text_format(path, sizeof(path), "dev/nvidia%u", (unsigned)minor);
    return faccessat(root, path, R_OK | W_OK, 0) != 0;
}

static int open_nvidia(const struct machine *machine, void *argument, void **state)
{
    (void)argument;
    return nvml_session_open(&nvidia, machine, state);
}

const struct driver nvidia_driver = {
    .name = "nvidia",
    .pci_vendor = PCI_VENDOR_NVIDIA,
    .is_withheld = is_withheld,
    .open = open_nvidia,
    .discover = nvml_discover,
    .list_visible = nvml_list_visible,
    .capture = nvml_capture,
    .close = nvml_session_close,
};

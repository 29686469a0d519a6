#include "drivers/amdgpu/capture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "drivers/amdgpu/chip.h"
#include "drivers/amdgpu/kfd_topology.h"
#include "drivers/pci_sysfs.h"
#include "os/text.h"

/* clang-format off */

/* Under a card's folder. Never xgmi_error, whose read clears it, or pcie_bw, which takes a second. */
static const char *const card_files[] = {
    "uevent", "revision", PCI_POWER_FILE, GRAPHICS_CORE_VERSION,
    "product_name", "product_number", "serial_number", "unique_id", "vbios_version",
    "fw_version/smc_fw_version", "gpu_metrics", "*_busy_percent", "mem_info_*", "pp_dpm_*",
    "pp_od_clk_voltage", "power_dpm_force_performance_level", "pcie_replay_count",
    "current_*_partition", "xgmi_port_num", "xgmi_hive_info/xgmi_hive_id",
    "hwmon/hwmon*/name", "hwmon/hwmon*/temp*", "hwmon/hwmon*/power[12]_*", "hwmon/hwmon*/fan*",
    "hwmon/hwmon*/pwm1", "hwmon/hwmon*/freq*", "hwmon/hwmon*/in[01]_*",
    "ras/*_err_count", "ras/aca_*", "ras/gpu_vram_bad_pages",
    "ualink/link_type", "ualink/accel_*", "ualink/bandwidth", "ualink/latency", "ualink/?pod_*",
    "ualink/local_accels", "ualink/addr_mode",
};

static const char *const machine_files[] = {
    "sys/module/amdgpu/version", "proc/sys/kernel/osrelease",
    DRM_CLASS "/renderD*/device/xcp/xcp_metrics", "sys/bus/pci/drivers/ifoe/*:*/uevent",
    KFD_NODES "/*/gpu_id", KFD_NODES "/*/properties", KFD_NODES "/*/mem_banks/0/properties",
    KFD_NODES "/*/io_links/*/properties",
    KFD_CLASS "/proc/*/vram_*", KFD_CLASS "/proc/*/sdma_*", KFD_CLASS "/proc/*/queues/*/gpuid",
};

/* clang-format on */

static void add_id(struct capture_sink *sink, uint64_t id)
{
    char text[32];

    text_format(text, sizeof(text), "%016" PRIx64, id);
    if (id)
        sink->add_secret(sink, text);
}

static void add_card(int root, const struct amd_card *card, struct capture_sink *sink)
{
    static const char *const secrets[] = { "serial_number", "unique_id", "ualink/ppod_id",
                                           "xgmi_hive_info/xgmi_hive_id" };
    char text[128];

    for (size_t i = 0; i < ARRAY_LEN(secrets); i++) {
        if (!amd_card_read_fact(root, card, secrets[i], text, sizeof(text)))
            sink->add_secret(sink, text);
    }
    for (size_t i = 0; i < ARRAY_LEN(card_files); i++) {
        text_format(text, sizeof(text), "%s/%s", card->path, card_files[i]);
        sink->add_tree(sink, text);
    }
}

void amd_capture(int root, struct capture_sink *sink)
{
    struct amd_card_list cards;
    struct kfd_topology topology;

    amd_cards_list(root, &cards);
    kfd_topology_read(root, &topology);
    for (size_t i = 0; i < topology.count; i++) {
        add_id(sink, topology.nodes[i].unique_id);
        add_id(sink, topology.nodes[i].hive_id);
    }
    for (size_t i = 0; i < cards.count; i++)
        add_card(root, &cards.items[i], sink);
    for (size_t i = 0; cards.count + topology.count > 0 && i < ARRAY_LEN(machine_files); i++)
        sink->add_tree(sink, machine_files[i]);
    free(topology.nodes);
    free(cards.items);
}

/* Iluvatar's GPUs, through libixml, which has NVML's names and not always its meanings. */
#include "drivers/nvml/gpu.h"
#include "drivers/nvml/units.h"

/* Its header says milliwatts and it gives watts. This holds if a later driver keeps its word. */
static double from_watts(double number)
{
    return number < 5000 ? number : from_milli(number);
}

static bool shares_board(const struct nvml_gpu *gpu)
{
    return gpu->identity.shares_board;
}

static bool has_own_board(const struct nvml_gpu *gpu)
{
    return !gpu->identity.shares_board;
}

/* clang-format off */

#define WATTS .convert = from_watts
#define FAULT(name, bit) { METRIC_FAULT_STATE, SOURCE_HEALTH, GET(HEALTH), (name), .bits = (bit) }

static const struct nvml_row differences[] = {
    { METRIC_POWER, SOURCE_POWER, GET(BOARD_POWER), WATTS, .applies = shares_board },
    { METRIC_POWER, SOURCE_POWER, GET(POWER), WATTS, .applies = has_own_board },
    { METRIC_POWER_RAIL, SOURCE_QUICK, GET(POWER), "chip", WATTS, .applies = shares_board },
    { METRIC_POWER_LIMIT, SOURCE_SETTINGS, GET(ENFORCED_LIMIT), WATTS },
    { METRIC_POWER_LIMIT, SOURCE_SETTINGS, GET(REQUESTED_LIMIT), WATTS },
    { METRIC_POWER_LIMIT_DEFAULT, SOURCE_LIMITS, GET(DEFAULT_LIMIT), WATTS },
    { METRIC_POWER_LIMIT_MIN, SOURCE_LIMITS, GET(LIMIT_RANGE), WATTS },
    { METRIC_POWER_LIMIT_MAX, SOURCE_LIMITS, GET(LIMIT_RANGE), WATTS, .member = NVML_MEMBER(u32[1]) },

    { METRIC_MEMORY_ACTIVITY }, /* Its "memory utilization" is the share of capacity in use. */
    { METRIC_THROTTLE_STATE },  /* No bit of its mask has a published meaning. */
    { METRIC_CLOCK_DOMAIN },

    /* Of GPM, the vendor's own tools trust three metrics. */
    { METRIC_GRAPHICS_ACTIVE },
    { METRIC_TENSOR_ACTIVE },
    { METRIC_FP64_ACTIVE },
    { METRIC_FP32_ACTIVE },
    { METRIC_FP16_ACTIVE },
    { METRIC_LINKS_TRANSMIT_RATE },
    { METRIC_LINKS_RECEIVE_RATE },
    { METRIC_PCIE_TRANSMIT, NVML_PCIE_TRAFFIC(TX) },
    { METRIC_PCIE_RECEIVE, NVML_PCIE_TRAFFIC(RX) },

    { METRIC_ECC_SEEN, SOURCE_HEALTH, GET(ECC_FLAGS), "corrected", .bits = UINT32_MAX },
    { METRIC_ECC_SEEN, SOURCE_HEALTH, GET(ECC_FLAGS), "uncorrected", .bits = UINT32_MAX,
      .member = NVML_MEMBER(u32[1]) },
    FAULT("system_hub", 0x01),
    FAULT("memory_controller", 0x02),
    FAULT("over_temperature", 0x04),
    FAULT("over_voltage", 0x08),
    FAULT("ecc", 0x10),
    FAULT("memory", 0x20),
    FAULT("pcie", 0x40),
};

/* clang-format on */

static const struct nvml_vendor iluvatar = {
    .id = NVML_ILUVATAR,
    .name = "iluvatar",
    .title = "Iluvatar",
    .pci_vendor = PCI_VENDOR_ILUVATAR,
    .library_name = "ixml",
    .variable = "GPUGAUGE_IXML_LIBRARY",
    /* The bare name comes last, because libupnp's XML parser has it too. */
    .files = (const char *const[]){ "/usr/local/corex/lib64/libixml.so",
                                    "/usr/local/corex/lib/libixml.so",
                                    "/usr/local/iluvatar/lib64/libixml.so", "libixml.so", NULL },
    .home_variable = "COREX_HOME",
    .rival_symbol = "nvmlInit_v2",
    .rival_pci_vendor = PCI_VENDOR_NVIDIA,
    .differences = { differences, ARRAY_LEN(differences) },
    .link_type = "ixlink",
    .link_count = 6,
};

static int open_iluvatar(const struct machine *machine, void *argument, void **state)
{
    (void)argument;
    return nvml_session_open(&iluvatar, machine, state);
}

const struct driver iluvatar_driver = {
    .name = "iluvatar",
    .pci_vendor = PCI_VENDOR_ILUVATAR,
    .open = open_iluvatar,
    .discover = nvml_discover,
    .list_visible = nvml_list_visible,
    .capture = nvml_capture,
    .close = nvml_session_close,
};

#include "drivers/dcgm/flavour.h"

#include "drivers/dcgm/abi.h"

static const char *const nvidia_files[] = { "libdcgm.so.4", "libdcgm.so.3", NULL };
static const char *const iluvatar_files[] = { "libixdcgm.so",
                                              "/usr/local/ixdcgm/lib64/libixdcgm.so", NULL };
static const uint16_t iluvatar_fields[] = { DCGM_FIELD_SM_ACTIVE, DCGM_FIELD_SM_OCCUPANCY,
                                            DCGM_FIELD_DRAM_ACTIVE, 0 };

const struct flavour flavours[FLAVOUR_COUNT] = {
    [FLAVOUR_NVIDIA] = {
        .vendor = "nvidia",
        .library_name = "dcgm",
        .library = { "GPUGAUGE_DCGM_LIBRARY", nvidia_files, "dcgmConnect_v2" },
        .engine_variable = "GPUGAUGE_DCGM_ENGINE",
        .default_host = "127.0.0.1",
        .default_port = 5555,
        .witness_field = DCGM_FIELD_ENGINE_ACTIVE,
        .has_partitions = true,
    },
    [FLAVOUR_ILUVATAR] = {
        .vendor = "iluvatar",
        .library_name = "ixdcgm",
        .library = { "GPUGAUGE_IXDCGM_LIBRARY", iluvatar_files, "ixdcgmErrorString" },
        .engine_variable = "GPUGAUGE_IXDCGM_ENGINE",
        .default_host = "localhost",
        .default_port = 5777,
        .profiling_fields = iluvatar_fields,
        .witness_field = DCGM_FIELD_SM_ACTIVE,
        .has_sensors = true,
    },
};

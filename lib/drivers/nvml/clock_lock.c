/* NVIDIA's clock lock: NVML's where we may, else NvPerf's. `earlier` is an NvPerf setting. */
#include <stdlib.h>

#include "drivers/nvml/clock_nvperf.h"
#include "drivers/nvml/gpu.h"
#include "os/error.h"

#define NV_CLOCK_LIMIT_ID_TDP 0xffffff01U

enum { MOST_MEMORY_CLOCKS = 32 };

/* Kept out of struct nvml_api, so that the code that reads has no way to write. */
struct clock_api {
    int (*get_memory_clocks)(void *device, unsigned *count, unsigned *mhz);
    int (*get_core_clocks)(void *device, unsigned memory_mhz, unsigned *count, unsigned *mhz);
    int (*lock)(void *device, unsigned lowest_mhz, unsigned highest_mhz);
    int (*reset)(void *device);
};

static struct clock_api resolve(const struct nvml_gpu *gpu)
{
    static const struct library_symbol symbols[] = {
        { "nvmlDeviceGetSupportedMemoryClocks", offsetof(struct clock_api, get_memory_clocks) },
        { "nvmlDeviceGetSupportedGraphicsClocks", offsetof(struct clock_api, get_core_clocks) },
        { "nvmlDeviceSetGpuLockedClocks", offsetof(struct clock_api, lock) },
        { "nvmlDeviceResetGpuLockedClocks", offsetof(struct clock_api, reset) },
    };
    struct clock_api api = { 0 };

    library_resolve(gpu->session->library, symbols, ARRAY_LEN(symbols), &api);
    return api;
}

static const struct machine *machine_of(const struct gpugauge_device *device)
{
    return ((const struct nvml_gpu *)device->driver_data)->session->machine;
}

static int reach(struct gpugauge_device *device, bool may_wake)
{
    struct nvml_gpu *gpu = device->driver_data;

    if (gpu->session->vendor->id != NVML_NVIDIA)
        return clock_fail_no_method(device);

    /* Without persistence mode, a lock may last no longer than the library. */
    nvml_session_enter(gpu->session);
    gpu->session->pinned = true;

    int status = nvml_session_leave(gpu->session, nvml_gpu_reach(gpu));

    if (status == GPUGAUGE_E_ASLEEP && may_wake)
        status = nvml_gpu_attach(gpu);
    return status ? clock_fail_unreachable(status) : GPUGAUGE_OK;
}

static int check_setter(struct nvml_gpu *gpu, int result)
{
    int status = nvml_gpu_check(gpu, result);

    if (status == GPUGAUGE_E_PERMISSION)
        return fail(status, "NVML lets only root (with CAP_SYS_ADMIN) set clocks; run as root");
    if (status == GPUGAUGE_E_UNSUPPORTED)
        return fail(status, "NVML cannot set this lock here (error %d); it needs Volta or later",
                    result);
    return status ? fail(status, "NVML failed to set the clocks, with error %d", result) : status;
}

static int compare_mhz(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Those that go with the fastest memory clock, at which a busy GPU runs. */
static void read_supported(struct nvml_gpu *gpu, struct clock_facts *facts)
{
    struct clock_api api = resolve(gpu);
    unsigned memory_mhz[MOST_MEMORY_CLOCKS];
    unsigned count = MOST_MEMORY_CLOCKS;
    unsigned fastest = 0;

    if (NVML_TRY(api.get_memory_clocks, gpu->handle, &count, memory_mhz))
        return;
    for (unsigned i = 0; i < MIN(count, MOST_MEMORY_CLOCKS); i++)
        fastest = MAX(fastest, memory_mhz[i]);
    count = CLOCK_MOST_SUPPORTED;
    if (NVML_TRY(api.get_core_clocks, gpu->handle, fastest, &count, facts->supported_mhz) ||
        count == 0 || count > CLOCK_MOST_SUPPORTED)
        return;
    qsort(facts->supported_mhz, count, sizeof(facts->supported_mhz[0]), compare_mhz);
    facts->supported_count = count;
    facts->lowest_mhz = facts->supported_mhz[0];
    facts->highest_mhz = facts->supported_mhz[count - 1];
}

static int read_facts(struct gpugauge_device *device, struct clock_facts *facts)
{
    struct nvml_gpu *gpu = device->driver_data;
    struct nvperf_state state;
    int status = reach(device, false);

    if (status)
        return status;
    read_supported(gpu, facts);
    if (nvml_session_has_sleeper(gpu->session))
        return fail(GPUGAUGE_E_ASLEEP, "asking NvPerf would wake another GPU, which is asleep");
    if ((status = nvperf_get_state(machine_of(device), device->pci, &state)))
        return fail(status, "NVML cannot read a lock back, and %s", gpugauge_error_message());
    if (state.mode == GPUGAUGE_CLOCK_UNKNOWN)
        return fail(GPUGAUGE_E_UNSUPPORTED, "NvPerf does not know the state");
    facts->mode = state.mode;
    facts->word = state.word;
    return GPUGAUGE_OK;
}

static int check_frequency(struct nvml_gpu *gpu, uint32_t mhz)
{
    struct clock_facts facts = { 0 };
    union nvml_output top;

    read_supported(gpu, &facts);
    if (facts.supported_count == 0 && !nvml_gpu_get(gpu, CALL_MAX_CLOCK, NV_CLOCK_SM, &top))
        facts.highest_mhz = top.u32[0];
    return clock_check_frequency(&facts, mhz);
}

/* Without NvPerf the state is unknown, and the default stands in for it. */
static struct nvperf_state look(const struct gpugauge_device *device)
{
    struct nvperf_state state;

    nvperf_get_state(machine_of(device), device->pci, &state);
    return state;
}

static int plan(struct gpugauge_device *device, struct clock_change *change)
{
    int status = reach(device, true);

    if (!status && change->mhz > 0)
        status = check_frequency(device->driver_data, change->mhz);
    if (status)
        return status;

    /* An NvPerf that fails to show the earlier state could not put it back. */
    struct nvperf_state state;
    bool failed = nvperf_get_state(machine_of(device), device->pci, &state) == GPUGAUGE_E_INVALID;

    change->method = METHOD_NVML;
    change->second_method = change->mhz > 0 || failed ? METHOD_NONE : METHOD_NVPERF;
    change->earlier = state.setting;
    if (change->earlier == NVPERF_CLOCK_SETTING_INVALID)
        return fail(GPUGAUGE_E_BUSY,
                    "something else has locked it, at a level that cannot be read and put back; "
                    "'gpugauge clocks unlock --force' clears that");
    return GPUGAUGE_OK;
}

static int lock_through_nvml(struct nvml_gpu *gpu, uint32_t mhz)
{
    unsigned limit = mhz > 0 ? mhz : NV_CLOCK_LIMIT_ID_TDP;
    struct clock_api api = resolve(gpu);
    int status = check_setter(gpu, NVML_TRY(api.lock, gpu->handle, limit, limit));

    if (status == GPUGAUGE_E_PERMISSION && mhz > 0)
        error_set("%s, or give no frequency to get the rated level", gpugauge_error_message());
    return status;
}

static int apply(struct gpugauge_device *device, struct clock_change *change)
{
    int status = change->method == METHOD_NVML ? lock_through_nvml(device->driver_data, change->mhz)
                                               : nvperf_set(machine_of(device), device->pci,
                                                            NVPERF_CLOCK_SETTING_LOCK_TO_RATED_TDP);

    /* Only a refusal is sure to have changed nothing. */
    change->made = status != GPUGAUGE_E_PERMISSION && status != GPUGAUGE_E_UNSUPPORTED;
    return status;
}

/* Whether NvPerf sees NVML's lock is not known, so its word counts only for its own. */
static bool is_overridden(struct gpugauge_device *device, const struct clock_change *change)
{
    if (change->method != METHOD_NVPERF)
        return false;

    enum gpugauge_clock_mode mode = look(device).mode;

    return mode != GPUGAUGE_CLOCK_LOCKED_RATED && mode != GPUGAUGE_CLOCK_UNKNOWN;
}

static int reset_through_nvml(struct nvml_gpu *gpu)
{
    struct clock_api api = resolve(gpu);

    return check_setter(gpu, NVML_TRY(api.reset, gpu->handle));
}

static int undo(struct gpugauge_device *device, struct clock_change *change)
{
    bool was_locked = change->earlier == NVPERF_CLOCK_SETTING_LOCK_TO_RATED_TDP ||
                      change->earlier == NVPERF_CLOCK_SETTING_LOCK_TO_TURBO_BOOST;
    int status = reach(device, true);

    if (!status && change->method == METHOD_NVML)
        status = reset_through_nvml(device->driver_data);
    if (!status && (was_locked || change->method == METHOD_NVPERF))
        status = nvperf_set(machine_of(device), device->pci,
                            was_locked ? change->earlier : NVPERF_CLOCK_SETTING_DEFAULT);
    return status;
}

/* The kernel lets any user set and clear the rated level, unless MIG is on; but not turbo. */
static bool vouch(struct gpugauge_device *device, struct clock_change *change, uid_t user)
{
    union nvml_output mig;

    (void)user;
    if (change->method != METHOD_NVPERF || reach(device, true) ||
        (!nvml_gpu_get(device->driver_data, CALL_MIG_MODE, 0, &mig) &&
         mig.u32[0] == NV_DEVICE_MIG_ENABLE))
        return false;

    enum gpugauge_clock_mode mode = look(device).mode;

    if (mode != GPUGAUGE_CLOCK_LOCKED_RATED)
        change->method = METHOD_NONE;
    if (change->earlier != NVPERF_CLOCK_SETTING_LOCK_TO_RATED_TDP)
        change->earlier = NVPERF_CLOCK_SETTING_DEFAULT;
    return mode != GPUGAUGE_CLOCK_UNKNOWN;
}

static int reset(struct gpugauge_device *device, bool *partly)
{
    int status = reach(device, true);

    if (status)
        return status;

    int by_nvperf = nvperf_set(machine_of(device), device->pci, NVPERF_CLOCK_SETTING_DEFAULT);
    int by_nvml = reset_through_nvml(device->driver_data);

    *partly = by_nvml == GPUGAUGE_E_PERMISSION;
    if (by_nvml) /* A failure of NVML's is the later, so the message is its own. */
        return !by_nvperf && (*partly || by_nvml == GPUGAUGE_E_UNSUPPORTED) ? GPUGAUGE_OK : by_nvml;
    return by_nvperf == GPUGAUGE_E_UNSUPPORTED ? GPUGAUGE_OK : by_nvperf;
}

const struct clock_ops nvml_clock_ops = {
    .visibility_variables = (const char *const[]){ "CUDA_VISIBLE_DEVICES", NULL },
    .read = read_facts,
    .plan = plan,
    .apply = apply,
    .is_overridden = is_overridden,
    .undo = undo,
    .vouch = vouch,
    .reset = reset,
};

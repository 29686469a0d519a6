/*
 * AMD's clock lock: the stable-pstate ioctl for the rated level, which the kernel undoes by itself,
 * and for a frequency determinism mode or else a range. `earlier` is an enum amd_level.
 */
#include <sys/ioctl.h>

#include "drivers/amdgpu/clock_files.h"
#include "os/error.h"
#include "os/file.h"

/* From the kernel's amdgpu_drm.h. The answer overwrites `operation`. */
struct context_request {
    uint32_t operation;
    uint32_t flags;
    uint32_t context;
    int32_t priority;
};

#define DRM_IOCTL_AMDGPU_CTX _IOWR('d', 0x42, struct context_request)

enum { OP_ALLOC_CTX = 1, OP_SET_STABLE_PSTATE = 6, STABLE_PSTATE_STANDARD = 1 };

static bool has_own_limits(const struct amd_clock_files *files, uint32_t level)
{
    return files->has_limits && (level == LEVEL_MANUAL || level == LEVEL_DETERMINISM);
}

static enum gpugauge_clock_mode find_mode(enum amd_level level)
{
    if (level == LEVEL_AUTO)
        return GPUGAUGE_CLOCK_UNLOCKED;
    return level == LEVEL_PROFILE_STANDARD ? GPUGAUGE_CLOCK_LOCKED_RATED : GPUGAUGE_CLOCK_LOCKED;
}

static int look(const struct gpugauge_device *gpu, bool may_wake, struct amd_clock_files *files,
                struct amd_clock_state *state)
{
    int status = amd_clock_files_open(gpu, may_wake, files);

    return status ? status : amd_clock_read(files, state);
}

static int read_facts(struct gpugauge_device *gpu, struct clock_facts *facts)
{
    struct amd_clock_files files;
    struct amd_clock_state state;
    int status = look(gpu, false, &files, &state);

    if (status)
        return status;
    facts->mode = find_mode(state.level);
    facts->word = amd_level_names[state.level];
    facts->lowest_mhz = state.hardware.lowest;
    facts->highest_mhz = state.hardware.highest;
    if (has_own_limits(&files, state.level))
        facts->locked_mhz = state.limits.highest;
    return GPUGAUGE_OK;
}

/* When its context ends, the kernel puts a profile level back, and makes any other one auto. */
static bool is_undone_by_kernel(const struct clock_change *change)
{
    return change->method == METHOD_STABLE_PSTATE &&
           (change->earlier == LEVEL_AUTO || change->earlier >= LEVEL_PROFILE_STANDARD);
}

static int plan_frequency(const struct amd_clock_files *files, const struct amd_clock_state *state,
                          struct clock_change *change)
{
    const struct clock_facts facts = { .lowest_mhz = state->hardware.lowest,
                                       .highest_mhz = state->hardware.highest };

    if (!files->has_limits)
        return fail(GPUGAUGE_E_UNSUPPORTED,
                    "of AMD's GPUs only the MI200 and later Instincts take a frequency; give none, "
                    "to get the standard profiling level");
    change->method = METHOD_DETERMINISM;
    change->second_method = METHOD_RANGE;

    int status = clock_check_frequency(&facts, change->mhz);

    return status ? status : amd_clock_check_access(files);
}

static int plan(struct gpugauge_device *gpu, struct clock_change *change)
{
    struct amd_clock_files files;
    struct amd_clock_state state;
    int status = look(gpu, true, &files, &state);

    if (status)
        return status;
    change->earlier = state.level;
    change->earlier_lowest_mhz = state.limits.lowest;
    change->earlier_highest_mhz = state.limits.highest;
    if (has_own_limits(&files, state.level) && state.limits.highest == 0)
        return fail(GPUGAUGE_E_BUSY,
                    "it is at the level '%s', with limits that cannot be read and "
                    "put back; 'gpugauge clocks unlock --force' clears that",
                    amd_level_names[state.level]);
    if (change->mhz > 0)
        return plan_frequency(&files, &state, change);
    change->method = METHOD_STABLE_PSTATE;
    if (!is_undone_by_kernel(change) && (status = amd_clock_check_access(&files)))
        error_set("its level '%s' could not be put back afterwards: %s",
                  amd_level_names[state.level], gpugauge_error_message());
    return status;
}

static int explain_refused_pstate(const struct amd_clock_files *files,
                                  const struct clock_change *change)
{
    if (errno == EBUSY)
        return fail(GPUGAUGE_E_BUSY,
                    "another program, such as a profiler, holds its clocks steady");
    if (files->has_limits)
        return fail(GPUGAUGE_E_UNSUPPORTED,
                    "it has no rated level; as root, give a frequency from %u to %u MHz",
                    change->earlier_lowest_mhz, change->earlier_highest_mhz);
    return fail_errno(
        GPUGAUGE_E_UNSUPPORTED,
        "its driver refused the stable-pstate call, which came with about Linux 5.18");
}

static int hold_pstate(const struct amd_clock_files *files, struct clock_change *change)
{
    struct context_request request = { OP_ALLOC_CTX };
    int status = amd_clock_open_render_node(files, &change->fd);

    if (status)
        return status;
    if (ioctl(change->fd, DRM_IOCTL_AMDGPU_CTX, &request) == 0) {
        request = (struct context_request){ OP_SET_STABLE_PSTATE, STABLE_PSTATE_STANDARD,
                                            .context = request.operation };
        change->made = ioctl(change->fd, DRM_IOCTL_AMDGPU_CTX, &request) == 0;
    }
    if (change->made)
        return GPUGAUGE_OK;
    file_close(&change->fd);
    return explain_refused_pstate(files, change);
}

static enum amd_level level_of(const struct clock_change *change)
{
    if (change->method == METHOD_STABLE_PSTATE)
        return LEVEL_PROFILE_STANDARD;
    return change->method == METHOD_RANGE ? LEVEL_MANUAL : LEVEL_DETERMINISM;
}

static int restore(const struct amd_clock_files *files, enum amd_level level,
                   struct mhz_range limits)
{
    if (files->has_limits && !has_own_limits(files, level))
        amd_clock_clear_limits(files);

    int status = amd_clock_set_level(files, level);

    if (level == LEVEL_DETERMINISM)
        limits.lowest = 0;
    return status || !has_own_limits(files, level) ? status : amd_clock_set_limits(files, limits);
}

/*
 * A commit in determinism mode takes a memory limit that somebody left staged for the core's. Going
 * to auto drops such a limit, so there can be one only after a level with limits of its own.
 */
static int confirm_ceiling(const struct amd_clock_files *files, struct clock_change *change)
{
    struct mhz_range earlier = { change->earlier_lowest_mhz, change->earlier_highest_mhz };
    struct amd_clock_state state;

    if (change->method != METHOD_DETERMINISM || !has_own_limits(files, change->earlier))
        return GPUGAUGE_OK;

    int status = amd_clock_read(files, &state);

    if (status || state.limits.highest == change->mhz)
        return status;
    change->made = restore(files, change->earlier, earlier) != GPUGAUGE_OK;
    return fail(GPUGAUGE_E_UNSUPPORTED, "determinism mode set %u MHz in place of %u",
                state.limits.highest, change->mhz);
}

static int apply(struct gpugauge_device *gpu, struct clock_change *change)
{
    struct amd_clock_files files;
    struct mhz_range limits = { .highest = change->mhz };
    int status = amd_clock_files_open(gpu, true, &files);

    if (status || change->method == METHOD_STABLE_PSTATE)
        return status ? status : hold_pstate(&files, change);
    if (change->method == METHOD_RANGE) /* The driver refuses a range of one frequency. */
        limits.lowest = MIN(change->earlier_lowest_mhz, change->mhz - 1);
    if ((status = amd_clock_set_level(&files, level_of(change))))
        return status;
    change->made = true;
    status = amd_clock_set_limits(&files, limits);
    return status ? status : confirm_ceiling(&files, change);
}

static bool is_overridden(struct gpugauge_device *gpu, const struct clock_change *change)
{
    struct amd_clock_files files;
    struct amd_clock_state state;

    return !look(gpu, false, &files, &state) && state.level != level_of(change);
}

static int undo(struct gpugauge_device *gpu, struct clock_change *change)
{
    struct amd_clock_files files;

    file_close(&change->fd);
    if (is_undone_by_kernel(change))
        return GPUGAUGE_OK;

    int status = amd_clock_files_open(gpu, true, &files);

    if (status)
        return status;
    return restore(&files, change->earlier < LEVEL_COUNT ? change->earlier : LEVEL_AUTO,
                   (struct mhz_range){ change->earlier_lowest_mhz, change->earlier_highest_mhz });
}

static bool vouch(struct gpugauge_device *gpu, struct clock_change *change, uid_t user)
{
    struct amd_clock_files files;

    return is_undone_by_kernel(change) ||
           (!amd_clock_files_open(gpu, true, &files) && amd_clock_is_writable_by(&files, user));
}

static int reset(struct gpugauge_device *gpu, bool *partly)
{
    struct amd_clock_files files;
    int status = amd_clock_files_open(gpu, true, &files);

    *partly = false;
    return status ? status : restore(&files, LEVEL_AUTO, (struct mhz_range){ 0 });
}

const struct clock_ops amd_clock_ops = {
    .visibility_variables = (const char *const[]){ "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                                   "CUDA_VISIBLE_DEVICES", NULL },
    .read = read_facts,
    .plan = plan,
    .apply = apply,
    .is_overridden = is_overridden,
    .undo = undo,
    .vouch = vouch,
    .reset = reset,
};

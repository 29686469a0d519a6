#include "drivers/amdgpu/clock_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/amdgpu/chip.h"
#include "os/confine.h"
#include "os/error.h"
#include "os/text.h"

#define LEVEL_FILE "power_dpm_force_performance_level"
#define LIMITS_FILE "pp_od_clk_voltage"

enum { PAGE = 4096, MOST_MHZ = 100000 };

const char *const amd_level_names[LEVEL_COUNT] = {
    [LEVEL_AUTO] = "auto",
    [LEVEL_LOW] = "low",
    [LEVEL_HIGH] = "high",
    [LEVEL_MANUAL] = "manual",
    [LEVEL_DETERMINISM] = "perf_determinism",
    [LEVEL_PROFILE_STANDARD] = "profile_standard",
    [LEVEL_PROFILE_MIN_SCLK] = "profile_min_sclk",
    [LEVEL_PROFILE_MIN_MCLK] = "profile_min_mclk",
    [LEVEL_PROFILE_PEAK] = "profile_peak",
};

struct card_path {
    char text[128];
};

static struct card_path path_of(const struct amd_clock_files *files, const char *name)
{
    struct card_path path;

    text_format(path.text, sizeof(path.text), "%s/%s", files->card.path, name);
    return path;
}

static int fail_on(const char *verb, const char *path)
{
    int status = file_status_from_errno(errno);

    if (errno == EXDEV)
        return fail(GPUGAUGE_E_PERMISSION, "%s is a link that leads out of the root", path);
    error_set_errno(errno, "cannot %s /%s", verb, path);
    return status;
}

int amd_clock_open_render_node(const struct amd_clock_files *files, int *fd)
{
    struct listing nodes;
    char path[64] = "";

    listing_read(files->machine->root, path_of(files, "drm").text, &nodes);
    for (size_t i = 0; !*path && i < nodes.count; i++) {
        if (text_after(nodes.entries[i]->d_name, "renderD"))
            text_format(path, sizeof(path), "dev/dri/%s", nodes.entries[i]->d_name);
    }
    listing_free(&nodes);
    if (!*path)
        return fail(GPUGAUGE_E_UNSUPPORTED, "it has no render node");
    if ((*fd = confine_open(files->machine, path, O_RDWR)) >= 0)
        return GPUGAUGE_OK;

    bool is_denied = errno == EACCES;
    int status = fail_on("open", path);

    return is_denied ? fail(status, "%s; join the group 'render'", gpugauge_error_message())
                     : status;
}

/* The caller may hold neither lane's lock, so this has a gate of its own. */
static int find_card(struct amd_clock_files *files)
{
    struct amd_gate gate;

    amd_gate_init(&gate, files->machine->root, &files->card);

    int state = amd_gate_check(&gate, gpugauge_now());

    files->card = gate.card;
    amd_gate_close(&gate);
    return state;
}

int amd_clock_files_open(const struct gpugauge_device *device, bool may_wake,
                         struct amd_clock_files *files)
{
    const struct amd_gpu *gpu = amd_gpu_of(device);
    int fd = -1;

    *files = (struct amd_clock_files){ gpu->machine, gpu->card };
    if (!gpu->card.path[0] || gpu->card.on_radeon)
        return clock_fail_no_method(device);
    /* The chips that count energy are also those that take limits. */
    files->has_limits = gpu->unit.sensors.traits & CHIP_ENERGY;

    int state = find_card(files);

    if (state != GPUGAUGE_E_ASLEEP || !may_wake)
        return state ? clock_fail_unreachable(state) : GPUGAUGE_OK;

    int status = amd_clock_open_render_node(files, &fd);

    file_close(&fd); /* It stays awake for seconds yet. */
    return status;
}

/* "" if the chip has no such table. Runs of NULs stand between its sections. */
static int read_table(const struct amd_clock_files *files, const char *name, char text[PAGE])
{
    struct card_path path = path_of(files, name);
    size_t length = 0;
    int fd;
    int status = file_open(files->machine->root, path.text, &fd);

    if (!status)
        status = file_reread(fd, text, PAGE - 1, &length);
    file_close(&fd);
    for (size_t i = 0; i < length; i++) {
        if (!text[i])
            text[i] = '\n';
    }
    text[length] = '\0';
    if (!status || status == GPUGAUGE_E_UNSUPPORTED || errno == EINVAL)
        return GPUGAUGE_OK;
    return fail_on("read", path.text);
}

/* Takes " 500Mhz" from `*text`. 0 if that is not what follows. */
static uint32_t scan_mhz(const char **text)
{
    uint64_t mhz;

    *text += strspn(*text, " \t");
    if (!text_scan_u64(text, 10, &mhz) || mhz > MOST_MHZ || (**text != 'M' && **text != 'm'))
        return 0;
    *text += strspn(*text, "MHZmhz");
    return (uint32_t)mhz;
}

/* Of the lines like "0: 500Mhz", up to the next section. */
static struct mhz_range scan_levels(const char *text)
{
    const char *next_section = strstr(text, "OD_");
    char section[PAGE];
    struct dpm_levels levels;

    text_copy(section, next_section ? (size_t)(next_section - text) + 1 : sizeof(section), text);
    dpm_parse(section, &levels);

    double lowest = levels.lowest.rate / 1e6;
    double highest = levels.highest.rate / 1e6;

    if (lowest > highest || highest > MOST_MHZ)
        return (struct mhz_range){ 0 };
    return (struct mhz_range){ (uint32_t)lowest, (uint32_t)highest };
}

/* What follows `heading` in `text`, or "". */
static const char *skip_to(const char *text, const char *heading)
{
    const char *found = strstr(text, heading);

    return found ? found + strlen(heading) : "";
}

static int read_ranges(const struct amd_clock_files *files, struct amd_clock_state *state)
{
    char text[PAGE] = "";
    int status = files->has_limits ? read_table(files, LIMITS_FILE, text) : GPUGAUGE_OK;
    const char *range = skip_to(skip_to(text, "OD_RANGE:"), "SCLK:");

    state->hardware.lowest = scan_mhz(&range);
    state->hardware.highest = scan_mhz(&range);
    state->limits = scan_levels(skip_to(text, "OD_SCLK:"));
    if (!status && state->limits.highest == 0) {
        status = read_table(files, "pp_dpm_sclk", text);
        state->limits = scan_levels(text);
    }
    if (state->hardware.highest == 0 && (state->level == LEVEL_AUTO || !files->has_limits))
        state->hardware = state->limits;
    return status;
}

int amd_clock_read(const struct amd_clock_files *files, struct amd_clock_state *state)
{
    struct card_path path = path_of(files, LEVEL_FILE);
    char name[32];

    *state = (struct amd_clock_state){ 0 };
    if (file_read_text(files->machine->root, path.text, name, sizeof(name)))
        return fail_on("read", path.text);
    for (; state->level < LEVEL_COUNT; state->level++) {
        if (strcmp(name, amd_level_names[state->level]) == 0)
            return read_ranges(files, state);
    }
    return fail(GPUGAUGE_E_INVALID, "/%s names no performance level that is known", path.text);
}

static int open_for_writing(const struct amd_clock_files *files, const char *name, int flags,
                            int *fd)
{
    struct card_path path = path_of(files, name);

    if ((*fd = confine_open(files->machine, path.text, O_WRONLY | O_NONBLOCK | flags)) >= 0)
        return GPUGAUGE_OK;
    if (errno == EACCES || errno == EROFS)
        return fail(GPUGAUGE_E_PERMISSION, "cannot write /%s; run as root, with /sys writable",
                    path.text);
    return fail_on("write", path.text);
}

int amd_clock_check_access(const struct amd_clock_files *files)
{
    int fd;
    int status = open_for_writing(files, LEVEL_FILE, 0, &fd);

    file_close(&fd);
    if (!status && files->has_limits)
        status = open_for_writing(files, LIMITS_FILE, 0, &fd);
    file_close(&fd);
    return status;
}

/* Who is in a group is not for us to know, so a file that only its group may write is left out. */
static bool is_writable_by(const struct amd_clock_files *files, const char *name, uid_t user)
{
    struct stat about;

    return fstatat(files->machine->root, path_of(files, name).text, &about, 0) == 0 &&
           (about.st_uid == user || (about.st_mode & S_IWOTH));
}

bool amd_clock_is_writable_by(const struct amd_clock_files *files, uid_t user)
{
    return is_writable_by(files, LEVEL_FILE, user) &&
           (!files->has_limits || is_writable_by(files, LIMITS_FILE, user));
}

/* sysfs ignores `flags`. They keep the files of another root readable afterwards. */
static int write_line(const struct amd_clock_files *files, const char *name, int flags,
                      const char *text)
{
    char line[32];
    int fd;
    int status = open_for_writing(files, name, flags, &fd);

    text_format(line, sizeof(line), "%s\n", text);
    if (!status && write(fd, line, strlen(line)) < 0)
        status = fail_errno(errno == EINVAL ? GPUGAUGE_E_UNSUPPORTED : GPUGAUGE_E_SYSTEM,
                            "the driver refused '%s' in %s", text, name);
    file_close(&fd);
    return status;
}

int amd_clock_set_level(const struct amd_clock_files *files, enum amd_level level)
{
    return write_line(files, LEVEL_FILE, O_TRUNC, amd_level_names[level]);
}

static int send_command(const struct amd_clock_files *files, const char *command)
{
    return write_line(files, LIMITS_FILE, O_APPEND, command);
}

static int send_limit(const struct amd_clock_files *files, unsigned index, uint32_t mhz)
{
    char command[24];

    text_format(command, sizeof(command), "s %u %u", index, mhz);
    return mhz > 0 ? send_command(files, command) : GPUGAUGE_OK;
}

int amd_clock_set_limits(const struct amd_clock_files *files, struct mhz_range limits)
{
    int status = send_limit(files, 0, limits.lowest);

    if (!status)
        status = send_limit(files, 1, limits.highest);
    return status ? status : send_command(files, "c");
}

/*
 * "r" leaves the old limits staged, for whoever commits next, so the hardware's are staged over
 * them. Only at the manual level does it surely bring those back to be read.
 */
void amd_clock_clear_limits(const struct amd_clock_files *files)
{
    struct amd_clock_state state;

    if (!amd_clock_set_level(files, LEVEL_MANUAL) && !send_command(files, "r") &&
        !amd_clock_read(files, &state) && state.limits.highest > 0)
        amd_clock_set_limits(files, state.limits);
}

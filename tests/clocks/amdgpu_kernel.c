/*
 * Preloaded, this plays the kernel's part in a tree of plain files. Each write to a card's clock
 * files, and each ioctl on its render node, becomes a line such as "0000:05:00.0 level auto".
 *
 *   AMDGPU_STANDIN_LOG      gets the lines.
 *   AMDGPU_STANDIN_REFUSE   is a pattern of those that fail, with AMDGPU_STANDIN_ERRNO or EINVAL.
 *   AMDGPU_STANDIN_DIE      is a pattern of those after which the caller is killed.
 *
 * Every call takes a millisecond, so that a kill at a random moment can fall between two.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LEVEL_FILE "power_dpm_force_performance_level"
#define AMDGPU_CTX 0xC0106442

enum { CONTEXT_ID = 7, LINE_SIZE = 128 };

/* The contexts that hold a stable pstate, by descriptor. */
static struct {
    char *card;
    char earlier[32];
} holders[1024];

static bool matches(const char *variable, const char *line)
{
    const char *pattern = getenv(variable);

    return pattern && fnmatch(pattern, line, 0) == 0;
}

/* Log a call on the card in this folder. False, with errno set, if it is to fail. */
static bool enter(const char *card, const char *call, char line[LINE_SIZE])
{
    const char *log_path = getenv("AMDGPU_STANDIN_LOG");
    const char *cause = getenv("AMDGPU_STANDIN_ERRNO");
    int log = (int)syscall(SYS_openat, AT_FDCWD, log_path, O_WRONLY | O_APPEND | O_CLOEXEC);

    snprintf(line, LINE_SIZE, "%.16s %.64s", strrchr(card, '/') + 1, call);
    dprintf(log, "%s\n", line);
    syscall(SYS_close, log);
    usleep(1000);
    errno = cause ? (int)strtol(cause, NULL, 10) : EINVAL;
    return !matches("AMDGPU_STANDIN_REFUSE", line);
}

static void leave(const char *line)
{
    if (matches("AMDGPU_STANDIN_DIE", line))
        kill(getpid(), SIGKILL);
}

/* Splits the path of an open file into its folder, and the name that it returns. */
static const char *split_path(int fd, char folder[PATH_MAX])
{
    char link[32];

    snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

    ssize_t length = readlink(link, folder, PATH_MAX - 1);

    folder[length > 0 ? length : 0] = '\0';

    char *slash = strrchr(folder, '/');

    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

/* An MI300's limits, in the order of their lines. What is staged is 0 until someone sets it. */
enum { LOWEST, HIGHEST, STAGED_LOWEST, STAGED_HIGHEST, STAGED_MEMORY, LIMIT_COUNT };
enum { HARDWARE_LOWEST = 500, HARDWARE_HIGHEST = 2100 };

static void obey(const char *command, bool is_determinism, long mhz[LIMIT_COUNT])
{
    if (strcmp(command, "level auto") == 0 || strcmp(command, "limits r") == 0) {
        mhz[LOWEST] = HARDWARE_LOWEST;
        mhz[HIGHEST] = HARDWARE_HIGHEST;
        mhz[STAGED_MEMORY] = 0;
    } else if (fnmatch("limits s [01] *", command, 0) == 0) {
        mhz[STAGED_LOWEST + command[9] - '0'] = strtol(command + 10, NULL, 10);
    } else if (strcmp(command, "limits c") == 0) {
        for (int i = LOWEST; i <= HIGHEST; i++)
            mhz[i] = mhz[STAGED_LOWEST + i] ? mhz[STAGED_LOWEST + i] : mhz[i];
        if (is_determinism)
            mhz[LOWEST] = HARDWARE_LOWEST;
        if (is_determinism && mhz[STAGED_MEMORY])
            mhz[HIGHEST] = mhz[STAGED_MEMORY];
    }
}

/* By bare system calls, which no injected fault reaches. Returns the file, still open. */
static int load(const char *card, const char *name, char text[LINE_SIZE])
{
    char path[PATH_MAX + sizeof(LEVEL_FILE)];

    snprintf(path, sizeof(path), "%s/%s", card, name);

    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

    memset(text, 0, LINE_SIZE);
    syscall(SYS_pread64, fd, text, LINE_SIZE - 1, 0);
    return fd;
}

/* The table holds what is staged too, in a section that the real one lacks. */
static void update_table(const char *card, const char *command)
{
    char level[LINE_SIZE];
    char text[LINE_SIZE];
    long mhz[LIMIT_COUNT];
    int fd = load(card, "pp_od_clk_voltage", text);
    char *next = text;
    int count = 0;

    syscall(SYS_close, load(card, LEVEL_FILE, level));
    while (count < LIMIT_COUNT && (next = memchr(next, ' ', (size_t)(text + LINE_SIZE - next))))
        mhz[count++] = strtol(next + 1, &next, 10);
    if (count == LIMIT_COUNT) {
        obey(command, strstr(level, "determinism"), mhz);

        int length = snprintf(text, sizeof(text),
                              "OD_SCLK:\n0: %ldMhz\n1: %ldMhz\n%c%cOD_STAGED: %ld %ld %ld\n",
                              mhz[0], mhz[1], 0, 0, mhz[2], mhz[3], mhz[4]);

        syscall(SYS_pwrite64, fd, text, length, 0);
        syscall(SYS_ftruncate, fd, length);
    }
    syscall(SYS_close, fd);
}

ssize_t write(int fd, const void *buf, size_t n) /* NOLINT(readability-inconsistent-*) */
{
    char card[PATH_MAX];
    char call[64];
    char line[LINE_SIZE];
    const char *name = split_path(fd, card);
    bool is_level = strcmp(name, LEVEL_FILE) == 0;

    if (!is_level && strcmp(name, "pp_od_clk_voltage") != 0)
        return ((__typeof__(write) *)dlsym(RTLD_NEXT, "write"))(fd, buf, n);
    snprintf(call, sizeof(call), "%s %.*s", is_level ? "level" : "limits", (int)n - 1,
             (const char *)buf);
    if (!enter(card, call, line))
        return -1;

    ssize_t written = is_level ? syscall(SYS_write, fd, buf, n) : (ssize_t)n;

    update_table(card, call);
    leave(line);
    return written;
}

static void swap_level(const char *card, const char *level, char earlier[32])
{
    char path[PATH_MAX + sizeof(LEVEL_FILE)];
    char old[32] = "";

    snprintf(path, sizeof(path), "%s/" LEVEL_FILE, card);

    FILE *file = fopen(path, "r+e");

    if (!file) /* The caller has no right to it, which the kernel would not need. */
        return;
    if (fgets(old, sizeof(old), file) && freopen(path, "we", file))
        fputs(level, file);
    fclose(file);
    memcpy(earlier, old, sizeof(old));
}

static int serve_context(int fd, uint32_t words[4])
{
    char folder[PATH_MAX];
    char path[2 * PATH_MAX];
    char card[PATH_MAX];
    char call[64];
    char line[LINE_SIZE];
    const char *node = split_path(fd, folder);

    snprintf(path, sizeof(path), "%.2048s/../../sys/class/drm/%.32s/device", folder, node);
    snprintf(call, sizeof(call), "ioctl %u %u %u", words[0], words[1], words[2]);
    if (!realpath(path, card) || !enter(card, call, line))
        return -1;
    if (words[0] == 6 && fd < 1024) {
        holders[fd].card = strdup(card);
        swap_level(card, "profile_standard\n", holders[fd].earlier);
    }
    words[0] = words[0] == 1 ? CONTEXT_ID : 0;
    leave(line);
    return 0;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);

    void *argument = va_arg(arguments, void *);

    va_end(arguments);
    return request == AMDGPU_CTX ? serve_context(fd, argument)
                                 : (int)syscall(SYS_ioctl, fd, request, argument);
}

int close(int fd)
{
    char line[LINE_SIZE];

    if (fd >= 0 && fd < 1024 && holders[fd].card) {
        char *earlier = holders[fd].earlier;

        enter(holders[fd].card, "close", line);
        swap_level(holders[fd].card, strstr(earlier, "profile_") ? earlier : "auto\n", earlier);
        free(holders[fd].card);
        holders[fd].card = NULL;
    }
    return ((__typeof__(close) *)dlsym(RTLD_NEXT, "close"))(fd);
}

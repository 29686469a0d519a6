#include "procfs/procfs.h"

#include <errno.h>
#include <gpugauge.h>
#include <string.h>

#include "os/file.h"
#include "os/text.h"

#define HOST_NAMESPACE "pid:[4026531836]" /* The kernel's PROC_PID_INIT_INO. */

enum { KTHREADD_PID = 2, KERNEL_THREAD_FLAG = 0x00200000 };

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT,
    STAT_GROUP,
    STAT_TERMINAL = 7,
    STAT_FLAGS = 9,
    STAT_START = 22
};

const char *procfs_path(char path[PROCFS_PATH_SIZE], uint32_t pid, const char *name)
{
    text_format(path, PROCFS_PATH_SIZE, "proc/%u/%s", pid, name);
    return path;
}

static int read_text(int root, uint32_t pid, const char *name, char *buffer, size_t size)
{
    char path[PROCFS_PATH_SIZE];

    return file_read_text(root, procfs_path(path, pid, name), buffer, size);
}

bool procfs_has_host_pids(int root)
{
    char namespace[32];
    struct kinship second;

    /* Only the host has kernel threads. This holds for a host's proc mounted in a container too. */
    if (!procfs_read_kinship(root, KTHREADD_PID, &second) && second.is_kernel_thread)
        return true;
    if (!file_read_link(root, "proc/self/ns/pid", namespace, sizeof(namespace)) ||
        !file_read_link(root, "proc/1/ns/pid", namespace, sizeof(namespace)))
        return strcmp(namespace, HOST_NAMESPACE) == 0;
    return true; /* A kernel without namespaces. */
}

int procfs_read_self(int root, uint32_t *pid)
{
    char target[16];
    uint64_t number;

    if (file_read_link(root, "proc/self", target, sizeof(target)) ||
        !text_to_u64(target, 10, &number))
        return GPUGAUGE_E_UNSUPPORTED;
    *pid = (uint32_t)number;
    return GPUGAUGE_OK;
}

/* The kernel escapes a newline in the name, so no process can forge this line. */
static int64_t parse_uid(const char *status)
{
    const char *field = strstr(status, "\nUid:");
    uint64_t uid;

    if (!field)
        return UID_UNKNOWN;
    field += strlen("\nUid:");
    field += strspn(field, " \t");
    return text_scan_u64(&field, 10, &uid) && uid <= UINT32_MAX ? (int64_t)uid : UID_UNKNOWN;
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;

    while (*text)
        hash = hash * 131 + (unsigned char)*text++;
    return hash;
}

void procfs_read_identity(int root, uint32_t pid, struct identity *identity)
{
    char text[8192];

    read_text(root, pid, "comm", identity->name, sizeof(identity->name));
    read_text(root, pid, "status", text, sizeof(text));
    identity->uid = parse_uid(text);
    read_text(root, pid, "cgroup", text, sizeof(text));
    cgroup_parse(text, &identity->owner);
    identity->cgroup_hash = hash_text(text);
}

bool kinship_parse(const char *text, struct kinship *kinship)
{
    const char *name = strchr(text, '(');
    const char *next = strrchr(text, ')'); /* The name may hold more of them. */
    uint64_t fields[STAT_START + 1] = { 0 };
    uint64_t pid;

    if (!name || !next || next < name || !text_scan_u64(&text, 10, &pid))
        return false;
    *kinship = (struct kinship){ .pid = (uint32_t)pid };
    text_copy(kinship->name, MIN(sizeof(kinship->name), (size_t)(next - name)), name + 1);
    for (size_t field = STAT_STATE; field <= STAT_START; field++) {
        if (!(next = strchr(next, ' ')))
            return false;
        next++;
        text_scan_u64(&next, 10, &fields[field]); /* None of those that we use is negative. */
    }
    kinship->parent = (uint32_t)fields[STAT_PARENT];
    kinship->group = (uint32_t)fields[STAT_GROUP];
    kinship->terminal = (uint32_t)fields[STAT_TERMINAL];
    kinship->start_ticks = fields[STAT_START];
    kinship->is_kernel_thread = fields[STAT_FLAGS] & KERNEL_THREAD_FLAG;
    return true;
}

int procfs_read_kinship(int root, uint32_t pid, struct kinship *kinship)
{
    char text[1024];
    int status = read_text(root, pid, "stat", text, sizeof(text));

    if (status)
        return errno == ESRCH ? GPUGAUGE_E_UNSUPPORTED : status; /* It has exited, as if absent. */
    return kinship_parse(text, kinship) ? GPUGAUGE_OK : GPUGAUGE_E_INVALID;
}

int procfs_read_arguments(int root, uint32_t pid, char *buffer, size_t size)
{
    char path[PROCFS_PATH_SIZE];
    size_t length = 0;
    int fd;
    int status = file_open(root, procfs_path(path, pid, "cmdline"), &fd);

    if (!status)
        status = file_reread(fd, buffer, size - 1, &length);
    file_close(&fd);
    while (length > 0 && buffer[length - 1] == '\0')
        length--;
    buffer[length] = '\0';
    for (size_t i = 0; i < length; i++) {
        if (buffer[i] == '\0')
            buffer[i] = ' ';
    }
    return status;
}

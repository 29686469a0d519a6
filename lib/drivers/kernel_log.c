#include "drivers/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

enum { FIRST_USER_PRIORITY = 8 }; /* Programs can write to the log, but not as facility 0. */

int kernel_log_open(struct kernel_log *log, int root)
{
    log->start = log->end = 0;
    memset(log->resetting, 0, sizeof(log->resetting));
    log->fd = openat(root, "dev/kmsg", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (log->fd < 0)
        return file_status_from_errno(errno);
    lseek(log->fd, 0, SEEK_DATA);
    return GPUGAUGE_OK;
}

void kernel_log_close(struct kernel_log *log)
{
    file_close(&log->fd);
}

static int refill(struct kernel_log *log)
{
    size_t left = log->end - log->start;
    ssize_t got;

    if (left > sizeof(log->buffer) / 2) /* No record is so long. */
        left = 0;
    memmove(log->buffer, log->buffer + log->start, left);
    log->start = 0;
    log->end = left;
    do { /* EPIPE: newer records overwrote those that we had come to. */
        got = read(log->fd, log->buffer + left, sizeof(log->buffer) - left);
    } while (got < 0 && (errno == EINTR || errno == EPIPE));
    if (got <= 0)
        return got == 0 || errno == EAGAIN ? GPUGAUGE_E_PENDING : file_status_from_errno(errno);
    log->end += (size_t)got;
    return GPUGAUGE_OK;
}

static char *find_resetting(struct kernel_log *log, const char *pci)
{
    for (size_t i = 0; i < LOG_MOST_RESETS; i++) {
        if (strcmp(log->resetting[i], pci) == 0)
            return log->resetting[i];
    }
    return NULL;
}

/*
 * A reset takes a whole XGMI hive. Only the GPU that caused it logs the beginning, and each logs
 * the end, if there is one. So the first word of each GPU counts.
 */
static bool is_news(struct kernel_log *log, const struct log_entry *entry)
{
    if (entry->kind != LOG_RESET)
        return true;

    char *place = find_resetting(log, entry->pci);

    if (place && entry->is_end) {
        *place = '\0';
        return false;
    }
    if (!place && !entry->is_end && (place = find_resetting(log, "")))
        text_copy(place, PCI_TEXT_SIZE, entry->pci);
    return true;
}

int kernel_log_next(struct kernel_log *log, struct log_entry *entry)
{
    int status = GPUGAUGE_OK;

    while (!status) {
        char *line = log->buffer + log->start;
        char *newline = memchr(line, '\n', log->end - log->start);

        if (!newline) {
            status = refill(log);
            continue;
        }
        *newline = '\0';
        log->start += (size_t)(newline - line) + 1;
        if (log_entry_parse(line, entry) && is_news(log, entry)) {
            /* The log's clock stops in a suspend, which is taken to have come before the record. */
            int64_t suspended = clock_read(CLOCK_BOOTTIME) - clock_read(CLOCK_MONOTONIC);

            entry->time_ns = clock_add(entry->time_ns, MAX(suspended, 0));
            break;
        }
    }
    return status;
}

/* "0000:9b:00): 119, pid=1, name=x, text". The address lacks its function, and MIG adds to it. */
static bool parse_xid(const char *text, struct log_entry *entry)
{
    char address[PCI_TEXT_SIZE];
    const char *code = strstr(text, "): ");

    text_format(address, sizeof(address), "%.*s.0", (int)strcspn(text, " ).\n"), text);
    if (!code || !pci_normalize(address, entry->pci))
        return false;
    code += strlen("): ");
    entry->kind = LOG_XID;
    if (!text_scan_u64(&code, 10, &entry->xid))
        return false;
    /* Only NVLink 5's say, and those name no process, which could call itself anything. */
    entry->nonfatal = strstr(code, " Nonfatal ") && !strstr(code, "name=");
    return true;
}

/* "0000:05:00.0: amdgpu: GPU reset begin!", and later "GPU reset(2) succeeded!" or "failed". */
static bool parse_amdgpu(const char *text, struct log_entry *entry)
{
    char address[PCI_TEXT_SIZE];
    const char *message = strstr(text, ": ");

    if (!message)
        return false;
    text_format(address, sizeof(address), "%.*s", (int)(message - text), text);
    entry->is_end = strstr(message, ": GPU reset(") != NULL;
    if (strstr(message, " page fault (src_id:") ||
        strstr(message, ": GPU fault detected: ")) /* Before Vega. */
        entry->kind = LOG_PAGE_FAULT;
    else if (entry->is_end || strstr(message, ": GPU reset begin!"))
        entry->kind = LOG_RESET;
    else
        return false;
    return pci_normalize(address, entry->pci);
}

static bool scan_field(const char **text, uint64_t *value)
{
    return text_scan_u64(text, 10, value) && *(*text)++ == ',';
}

/* "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;MESSAGE" */
bool log_entry_parse(const char *line, struct log_entry *entry)
{
    uint64_t priority;
    uint64_t sequence;
    uint64_t microseconds;
    const char *rest;

    *entry = (struct log_entry){ .kind = LOG_XIDS_VOID };
    if (!scan_field(&line, &priority) || !scan_field(&line, &sequence) ||
        !scan_field(&line, &microseconds) || priority >= FIRST_USER_PRIORITY ||
        __builtin_mul_overflow(microseconds, 1000, &entry->time_ns) || !(line = strchr(line, ';')))
        return false;
    if ((rest = text_after(line, ";NVRM: Xid (PCI:")))
        return parse_xid(rest, entry);
    if ((rest = text_after(line, ";amdgpu ")))
        return parse_amdgpu(rest, entry);
    return text_after(line, ";NVRM: loading NVIDIA") != NULL;
}

const char *log_entry_format(const struct log_entry *entry, char line[LOG_LINE_SIZE])
{
    text_format(line, LOG_LINE_SIZE, "4,0,%" PRId64 ",-;", entry->time_ns / 1000);
    if (entry->kind == LOG_XID)
        text_append(line, LOG_LINE_SIZE, "NVRM: Xid (PCI:%.*s): %" PRIu64 ",%s\n",
                    (int)strcspn(entry->pci, "."), entry->pci, entry->xid,
                    entry->nonfatal ? " Nonfatal " : "");
    else if (entry->kind == LOG_XIDS_VOID)
        text_append(line, LOG_LINE_SIZE, "NVRM: loading NVIDIA\n");
    else
        text_append(line, LOG_LINE_SIZE, "amdgpu %s: %s\n", entry->pci,
                    entry->kind == LOG_RESET ? "GPU reset begin!" : "page fault (src_id:0)");
    return line;
}

bool kernel_log_has_xids_of(const struct gpugauge_device *device)
{
    return strcmp(device->vendor, "nvidia") == 0;
}

bool log_entry_is_about(const struct log_entry *entry, const struct gpugauge_device *device)
{
    if (entry->kind == LOG_XIDS_VOID)
        return kernel_log_has_xids_of(device);
    return strcmp(entry->pci, device->pci) == 0;
}

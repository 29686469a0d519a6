/* Small formats: the kernel's log, KFD's events, pp_dpm, fdinfo, cgroups, marks and journals. */
#include <fcntl.h>
#include <unistd.h>

#include "clocks/journal.h"
#include "drivers/amdgpu/dpm.h"
#include "drivers/amdgpu/kfd_events.h"
#include "drivers/kernel_log.h"
#include "fuzz.h"
#include "procfs/cgroup.h"
#include "procfs/fdinfo.h"
#include "regions/marks.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_made_of(const char *text, const char *alphabet)
{
    return text[strspn(text, alphabet)] == '\0';
}

static bool is_normal_address(const char *address)
{
    char normal[PCI_TEXT_SIZE];

    return pci_normalize(address, normal) && strcmp(address, normal) == 0;
}

/* A capture holds the formatted line in place of the real one. */
static void check_entry(const struct log_entry *entry)
{
    char line[LOG_LINE_SIZE];
    struct log_entry again;

    require(entry->time_ns >= 0);
    require(entry->kind == LOG_XIDS_VOID || is_normal_address(entry->pci));
    require(log_entry_parse(log_entry_format(entry, line), &again));
    require(again.kind == entry->kind && again.time_ns / 1000 == entry->time_ns / 1000);
    require(strcmp(again.pci, entry->pci) == 0);
    require(again.xid == entry->xid && again.nonfatal == entry->nonfatal);
}

static void read_kernel_log(char *text, size_t size)
{
    struct kernel_log log;
    struct log_entry entry;
    int status;

    fuzz_write("dev/kmsg", text, size);
    require_ok(kernel_log_open(&log, AT_FDCWD));
    while (!(status = kernel_log_next(&log, &entry)))
        check_entry(&entry);
    require(status == GPUGAUGE_E_PENDING);
    kernel_log_close(&log);
}

/* The stream is taken to be open already, since only a real driver can hand one out. */
static void read_kfd_events(char *text, size_t size)
{
    const struct kfd_ids ids = { { 1 } };
    struct kfd_events events;
    size_t lines = 0;

    fuzz_write("events", text, size);
    kfd_events_init(&events, NULL, &ids);
    events.tried_log = true;
    events.streams[0] = (struct kfd_stream){ 1, open("events", O_RDONLY | O_CLOEXEC) };
    while (lseek(events.streams[0].fd, 0, SEEK_CUR) < (off_t)size)
        require_ok(events.source.read(&events.source, 1, NULL, 0));
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    require(events.waiting[KFD_EVENT_PAGE_FAULT] + events.waiting[KFD_EVENT_RESET] <= lines);
    require(events.waiting[KFD_EVENT_RESET] == 0 || memchr(text, '3', size));
    kfd_events_close(&events);
}

static void read_levels(char *text, size_t size)
{
    struct dpm_levels levels;
    bool has_levels = dpm_parse(text, &levels);

    (void)size;
    require(!levels.has_current || (has_levels && strchr(text, '*')));
    require(levels.highest.lanes == 0 || strstr(text, "GT/s"));
}

static void read_fdinfo(char *text, size_t size)
{
    struct drm_client client;

    (void)size;
    if (!fdinfo_parse(text, &client))
        return;
    require(is_normal_address(client.pci));
    require(client.memory_bytes >= USAGE_UNKNOWN);
    require(client.engine_ns >= USAGE_UNKNOWN && client.sdma_ns >= USAGE_UNKNOWN);
}

static void read_cgroups(char *text, size_t size)
{
    struct cgroup_owner owner;

    (void)size;
    cgroup_parse(text, &owner);
    require(strstr(text, owner.slurm_job));
    require(owner.slurm_job[0] == 's' ? is_made_of(owner.slurm_job + 1, DIGITS CAPITALS)
                                      : is_made_of(owner.slurm_job, DIGITS));
    require(is_made_of(owner.container_id, DIGITS "abcdef") && strstr(text, owner.container_id));
    require(strlen(owner.container_id) % 64 == 0);
    require(is_made_of(owner.pod_uid, DIGITS "abcdef-"));
}

static void read_mark(char *text, size_t size)
{
    struct mark mark;

    (void)size;
    if (mark_parse(text, &mark))
        require(*mark.name && strlen(mark.name) <= MARK_LONGEST_NAME);
}

/* Any name that can be marked comes back as it was. */
static void write_mark(char *name, size_t size)
{
    struct mark mark;

    fuzz_write("marks", "", 0);
    setenv(MARKS_VARIABLE, "marks", true);
    if (!succeeded(gpugauge_mark_begin(name)))
        return;

    char *line = fuzz_read("marks", &size);

    require(strchr(line, '\n') == line + size - 1);
    line[size - 1] = '\0';
    require(mark_parse(line, &mark) && mark.begins && strcmp(mark.name, name) == 0);
    free(line);
}

static void read_journal(char *text, size_t size)
{
    static const char name[] = JOURNAL_PREFIX "a";
    struct journal_record record;
    char first[JOURNAL_TEXT_SIZE];
    char second[JOURNAL_TEXT_SIZE];

    (void)size;
    if (!journal_record_parse(text, name, &record)) {
        require(record.phase == 0 && record.pid == 0 && record.change.mhz == 0);
        return;
    }
    require(record.change.fd == -1);
    journal_record_format(&record, name, first);
    require(journal_record_parse(first, name, &record));
    journal_record_format(&record, name, second);
    require(strcmp(first, second) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct fuzz_part parts[] = {
        { 'k', read_kernel_log }, { 'e', read_kfd_events }, { 'f', read_fdinfo },
        { 'c', read_cgroups },    { 'm', read_mark },       { 'n', write_mark },
        { 'j', read_journal },    { 'd', read_levels },     { 0 },
    };

    return fuzz_dispatch(parts, bytes, size);
}

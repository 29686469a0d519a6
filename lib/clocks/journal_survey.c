/* Finding a GPU's journals. Anyone may have put anything in their folders. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clocks/journal.h"
#include "os/clock.h"
#include "os/confine.h"
#include "os/file.h"
#include "os/text.h"
#include "sampling/context.h"

#define RECEIPT_SUFFIX ".settled"

/* All are emptied by a reboot, as a lock is. The first is for an administrator to provide. */
const char *const journal_places[JOURNAL_PLACE_COUNT] = { "run/gpugauge", "run/lock", "dev/shm" };

/* An empty file, by which one user says that another's stale lock has been undone. */
struct receipt {
    char name[JOURNAL_NAME_SIZE + sizeof(RECEIPT_SUFFIX)];
};

static struct receipt receipt_of(const struct journal_entry *entry)
{
    struct receipt receipt;

    text_format(receipt.name, sizeof(receipt.name), "%s" RECEIPT_SUFFIX, entry->name);
    return receipt;
}

/* Anyone can write a receipt, so none counts for a lock of root's. */
static bool has_receipt(int place, const struct journal_entry *entry)
{
    return entry->uid != 0 && faccessat(place, receipt_of(entry).name, F_OK, 0) == 0;
}

/*
 * After a call that failed. What is absent, closed to us or no plain file is no journal, and is
 * GPUGAUGE_E_NOT_FOUND. Trouble of our own must not pass for that, or a lock would go unseen.
 */
static int judge_failure(void)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOLCK || errno == EIO)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot read the journals of clock locks");
    return GPUGAUGE_E_NOT_FOUND;
}

/* Only someone who may write a file can hold a write lock on it. */
static int examine_file(int fd, struct journal_entry *entry, char text[JOURNAL_TEXT_SIZE])
{
    struct flock lock = { .l_type = F_RDLCK };
    struct stat about;

    /* In this order, one that its author removes meanwhile is never taken for stale. */
    if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || fstat(fd, &about) != 0)
        return judge_failure();
    if (!S_ISREG(about.st_mode) || about.st_nlink == 0 || (about.st_mode & (S_IWGRP | S_IWOTH)))
        return GPUGAUGE_E_NOT_FOUND;
    entry->live = lock.l_type == F_WRLCK;
    entry->uid = about.st_uid;
    entry->unix_ns = MIN(MAX(about.st_mtim.tv_sec, 0), UINT32_MAX) * SECOND + about.st_mtim.tv_nsec;
    return file_reread_text(fd, text, JOURNAL_TEXT_SIZE) && errno != ENODATA ? judge_failure()
                                                                             : GPUGAUGE_OK;
}

static int add_entry(struct journal_survey *survey, struct journal_entry *entry)
{
    int place = survey->places[entry->place];
    int fd = openat(place, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char text[JOURNAL_TEXT_SIZE];
    int status = fd < 0 ? judge_failure() : examine_file(fd, entry, text);

    file_close(&fd);
    if (status || (status = ARRAY_RESERVE(survey->entries, survey->capacity, survey->count + 1)))
        return status;
    entry->stale = journal_record_parse(text, entry->name, &entry->record) && !entry->live &&
                   entry->record.phase >= PHASE_CHANGING &&
                   clock_method_name(entry->record.change.method) && !has_receipt(place, entry);
    survey->entries[survey->count++] = *entry;
    return GPUGAUGE_OK;
}

static int read_place(struct journal_survey *survey, size_t place,
                      const struct gpugauge_device *gpu)
{
    struct listing files = { 0 };
    char prefix[JOURNAL_NAME_SIZE];
    int fd = confine_open(&gpu->context->machine, journal_places[place], O_PATH | O_DIRECTORY);
    int status = fd < 0 || listing_read(fd, ".", &files) ? judge_failure() : GPUGAUGE_OK;

    survey->places[place] = fd;
    text_format(prefix, sizeof(prefix), JOURNAL_PREFIX "%s.", gpu->pci);
    for (size_t i = 0; status != GPUGAUGE_E_SYSTEM && i < files.count; i++) {
        const char *name = files.entries[i]->d_name;
        const char *token = text_after(name, prefix);
        struct journal_entry entry = { .place = place };

        if (!token || strchr(token, '.') || strlen(name) >= sizeof(entry.name))
            continue;
        text_copy(entry.name, sizeof(entry.name), name);
        status = add_entry(survey, &entry);
    }
    listing_free(&files);
    return status == GPUGAUGE_E_SYSTEM ? status : GPUGAUGE_OK;
}

static int compare_ages(const void *a, const void *b)
{
    int64_t first = ((const struct journal_entry *)a)->unix_ns;
    int64_t second = ((const struct journal_entry *)b)->unix_ns;

    return (first < second) - (first > second);
}

int journal_survey_read(const struct gpugauge_device *gpu, struct journal_survey *survey)
{
    int status = GPUGAUGE_OK;

    *survey = (struct journal_survey){ 0 };
    for (size_t i = 0; i < JOURNAL_PLACE_COUNT; i++) {
        survey->places[i] = -1;
        if (!status && gpu->context->is_hardware)
            status = read_place(survey, i, gpu);
    }
    if (survey->count > 1)
        qsort(survey->entries, survey->count, sizeof(*survey->entries), compare_ages);
    return status;
}

void journal_survey_clear(struct journal_survey *survey)
{
    for (size_t i = 0; i < JOURNAL_PLACE_COUNT; i++)
        file_close(&survey->places[i]);
    free(survey->entries);
}

void journal_survey_settle(const struct journal_survey *survey, const struct journal_entry *entry)
{
    int place = survey->places[entry->place];

    if (unlinkat(place, entry->name, 0) == 0)
        unlinkat(place, receipt_of(entry).name, 0);
    else if (entry->stale && entry->uid != 0)
        mknodat(place, receipt_of(entry).name, S_IFREG | S_IRUSR, 0);
}

int journal_find_holder(const struct gpugauge_device *gpu, struct gpugauge_lock_holder *holder)
{
    const struct journal_entry *best = NULL;
    struct journal_survey survey;
    int status = journal_survey_read(gpu, &survey);

    for (size_t i = 0; !status && i < survey.count; i++) {
        const struct journal_entry *entry = &survey.entries[i];
        bool holds = entry->live && entry->record.phase > PHASE_CONTENDING;

        if (holds || (entry->stale && !best))
            best = entry;
    }
    if (best)
        *holder = (struct gpugauge_lock_holder){
            .uid = best->uid,
            .pid = best->record.pid,
            .guardian_pid = best->record.guardian_pid,
            .stale = best->stale,
            .time_ns = best->unix_ns - gpu->context->unix_offset_ns,
            .method = clock_method_name(best->record.change.method),
            .hertz = clock_to_hertz(best->record.change.mhz),
        };
    journal_survey_clear(&survey);
    return status || best ? status : GPUGAUGE_E_NOT_FOUND;
}

int journal_fail_held(uid_t uid, uint32_t pid)
{
    return fail(GPUGAUGE_E_BUSY,
                "process %u of user %u holds its clock lock, which ends when that process does",
                pid, uid);
}

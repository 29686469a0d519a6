/* Our own journal, which is also our claim on the GPU. */
#include "clocks/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/confine.h"
#include "os/file.h"
#include "os/text.h"
#include "sampling/context.h"

#define CONTEST_DEADLINE (5 * SECOND)
#define CONTEST_PERIOD (2 * MILLISECOND)

void journal_init(struct journal *journal, uint32_t owner_pid)
{
    *journal = (struct journal){
        .place = -1,
        .fd = -1,
        .record = { .pid = owner_pid, .guardian_pid = (uint32_t)getpid(), .change.fd = -1 },
    };
}

/* It need not reach a disk: a lock does not outlast the kernel either. */
int journal_write(struct journal *journal, enum journal_phase phase)
{
    char text[JOURNAL_TEXT_SIZE];

    journal->record.phase = phase;
    journal_record_format(&journal->record, journal->name, text);
    errno = ENOSPC; /* What a short write means. */
    if (journal->fd < 0 || pwrite(journal->fd, text, strlen(text), 0) == (ssize_t)strlen(text))
        return GPUGAUGE_OK;
    return fail_errno(GPUGAUGE_E_SYSTEM, "cannot write the journal of the lock");
}

void journal_close(struct journal *journal, bool keep)
{
    if (journal->fd >= 0 && !keep && unlinkat(journal->place, journal->name, 0) != 0)
        journal_write(journal, PHASE_CONTENDING); /* Which makes it litter. */
    file_close(&journal->fd);
    file_close(&journal->place);
}

/* Others may read it only once it is locked, so that none of them can stand in the way. */
static bool create_in(struct journal *journal, const struct machine *machine, const char *place)
{
    struct flock lock = { .l_type = F_WRLCK };

    if ((journal->place = confine_open(machine, place, O_PATH | O_DIRECTORY)) >= 0)
        journal->fd = openat(journal->place, journal->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                             S_IRUSR | S_IWUSR);
    if (journal->fd >= 0 && fcntl(journal->fd, F_OFD_SETLK, &lock) == 0 &&
        !journal_write(journal, PHASE_CONTENDING) &&
        fchmod(journal->fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH) == 0)
        return true;
    journal_close(journal, false);
    return false;
}

static void make_folder(const struct machine *machine, const char *parent_path, const char *name,
                        mode_t mode)
{
    int parent = confine_open(machine, parent_path, O_PATH | O_DIRECTORY);
    int folder = -1;

    if (parent >= 0 && mkdirat(parent, name, S_IRWXU) == 0) {
        folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folder < 0 || fchmod(folder, mode) != 0) /* Whatever the umask. */
            unlinkat(parent, name, AT_REMOVEDIR);    /* It would hide our journal from others. */
    }
    file_close(&folder);
    file_close(&parent);
}

static int create(struct journal *journal, const struct gpugauge_device *gpu)
{
    const struct machine *machine = &gpu->context->machine;
    uint64_t token;

    if (getrandom(&token, sizeof(token), 0) != sizeof(token))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot name the journal of the lock");
    text_format(journal->name, sizeof(journal->name), JOURNAL_PREFIX "%s.%016" PRIx64, gpu->pci,
                token);
    for (size_t i = 0; i < JOURNAL_PLACE_COUNT; i++) {
        if (create_in(journal, machine, journal_places[i]))
            return GPUGAUGE_OK;
    }
    make_folder(machine, ".", "run", 0755);
    make_folder(machine, "run", "gpugauge", 01777);
    if (create_in(journal, machine, journal_places[0]))
        return GPUGAUGE_OK;
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot create the journal of the lock");
    return fail(
        GPUGAUGE_E_PERMISSION,
        "there is nowhere to keep the journal of the lock; make %s/%s a folder of mode 1777",
        machine->root_path ? machine->root_path : "", journal_places[0]);
}

/* GPUGAUGE_E_PENDING while the only rivals are about to give way, as the later name does. */
static int look_for_rivals(const struct journal *journal, const struct gpugauge_device *gpu,
                           bool has_time)
{
    struct journal_survey survey;
    int status = journal_survey_read(gpu, &survey);

    for (size_t i = 0; i < survey.count && (!status || status == GPUGAUGE_E_PENDING); i++) {
        const struct journal_entry *rival = &survey.entries[i];
        int order = strcmp(rival->name, journal->name);

        if (!rival->live || order == 0)
            continue;
        if (rival->record.phase == PHASE_CONTENDING && order > 0 && has_time)
            status = GPUGAUGE_E_PENDING;
        else
            status = journal_fail_held(rival->uid, rival->record.pid);
    }
    journal_survey_clear(&survey);
    return status;
}

/*
 * Each contender shows itself before it looks, so of any two at least one sees the other. No file
 * is shared between them, and so none can be left behind in anyone's way.
 */
int journal_claim(struct journal *journal, const struct gpugauge_device *gpu)
{
    int64_t deadline = gpugauge_now() + CONTEST_DEADLINE;
    struct stat about;

    if (!gpu->context->is_hardware)
        return GPUGAUGE_OK;

    int status = create(journal, gpu);

    if (status)
        return status;
    while ((status = look_for_rivals(journal, gpu, gpugauge_now() < deadline)) ==
           GPUGAUGE_E_PENDING)
        clock_sleep_until(gpugauge_now() + CONTEST_PERIOD);
    /* The last holder may have taken it for litter, in the instant before it was locked. */
    if (!status && fstat(journal->fd, &about) == 0 && about.st_nlink == 0)
        return fail(GPUGAUGE_E_BUSY, "another process was changing its clocks; try again");
    return status ? status : journal_write(journal, PHASE_CLAIMED);
}

/*
 * A journal says who has a GPU's lock, and how to undo it. Each is a file with a name that nobody
 * can guess, in a folder where all may create files and none may touch another's. Its author keeps
 * a write lock on it, which the kernel drops however that process ends: what is left is stale.
 *
 * A journal holds numbers and no path, and the file's owner tells who wrote them.
 */
#pragma once

#include "drivers/clock_ops.h"
#include "os/machine.h"

#define JOURNAL_PREFIX "gpugauge-clocks."

enum { JOURNAL_NAME_SIZE = 64, JOURNAL_TEXT_SIZE = 512, JOURNAL_PLACE_COUNT = 3 };

/* Under the root. A writer takes the first that it can, and readers look in all. */
extern const char *const journal_places[JOURNAL_PLACE_COUNT];

enum journal_phase { PHASE_CONTENDING, PHASE_CLAIMED, PHASE_CHANGING, PHASE_CHANGED };

struct journal_record {
    uint32_t phase;
    uint32_t pid;
    uint32_t guardian_pid;
    struct clock_change change;
};

/* An author who may not undo a change, and never heard that it was made, may not make it either. */
static inline bool journal_was_refused(const struct journal_record *record, int undo_status)
{
    return undo_status == GPUGAUGE_E_PERMISSION && record->phase == PHASE_CHANGING;
}

/* Always of one length, so that one write replaces it whole. */
void journal_record_format(const struct journal_record *record, const char *name,
                           char text[JOURNAL_TEXT_SIZE]);

/* False, with the record blank, unless it is complete and was written under this name. */
bool journal_record_parse(const char *text, const char *name, struct journal_record *record);

/* ---- Everyone's journals (journal_survey.c) -------------------------------------------------- */

struct journal_entry {
    char name[JOURNAL_NAME_SIZE];
    size_t place;
    uid_t uid;
    int64_t unix_ns;
    bool live;
    bool stale; /* Not live, and there may be something to undo. With neither, it is litter. */
    struct journal_record record;
};

/* The newest first. */
struct journal_survey {
    int places[JOURNAL_PLACE_COUNT];
    struct journal_entry *entries;
    size_t count;
    size_t capacity;
};

/* Writes nothing. Clear the survey whatever the result. */
int journal_survey_read(const struct gpugauge_device *gpu, struct journal_survey *survey);
void journal_survey_clear(struct journal_survey *survey);

/* Remove a journal that is not live, or if it is another user's mark it as dealt with. */
void journal_survey_settle(const struct journal_survey *survey, const struct journal_entry *entry);

/* The live holder, or else the latest stale one. GPUGAUGE_E_NOT_FOUND if there is neither. */
int journal_find_holder(const struct gpugauge_device *gpu, struct gpugauge_lock_holder *holder);

/* GPUGAUGE_E_BUSY, saying who holds it. */
int journal_fail_held(uid_t uid, uint32_t pid);

/* ---- Our own (journal.c) --------------------------------------------------------------------- */

/* Without a file, as in a simulation, writing and closing it do nothing. */
struct journal {
    int place;
    int fd;
    char name[JOURNAL_NAME_SIZE];
    struct journal_record record;
};

void journal_init(struct journal *journal, uint32_t owner_pid);

/* Become the one process that may change this GPU. Close the journal whatever the result. */
int journal_claim(struct journal *journal, const struct gpugauge_device *gpu);

int journal_write(struct journal *journal, enum journal_phase phase);

/* One that is kept becomes stale. */
void journal_close(struct journal *journal, bool keep);

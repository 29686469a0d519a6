#include "clocks/unlock.h"

#include <stdlib.h>
#include <unistd.h>

#include "clocks/choice.h"
#include "clocks/journal.h"
#include "sampling/context.h"
#include "sampling/errand.h"

static int undo_entry(struct gpugauge_device *gpu, const struct journal_entry *entry,
                      enum gpugauge_unlock_outcome *outcome)
{
    const struct clock_ops *ops = gpu->ops->clocks;
    struct clock_change change = entry->record.change;
    bool is_ours = entry->uid == geteuid();

    if (!is_ours && entry->uid != 0 && !ops->vouch(gpu, &change, entry->uid)) {
        *outcome = GPUGAUGE_UNLOCK_UNCONFIRMED;
        return GPUGAUGE_OK;
    }

    int status = change.method == METHOD_NONE ? GPUGAUGE_OK : ops->undo(gpu, &change);

    *outcome = GPUGAUGE_UNLOCK_RESTORED;
    return is_ours && journal_was_refused(&entry->record, status) ? GPUGAUGE_OK : status;
}

int unlock_stale(struct gpugauge_device *gpu, enum gpugauge_unlock_outcome *outcome)
{
    struct journal_survey survey;
    int status = journal_survey_read(gpu, &survey);

    *outcome = GPUGAUGE_UNLOCK_NOTHING;
    for (size_t i = 0; !status && i < survey.count; i++) {
        const struct journal_entry *entry = &survey.entries[i];
        enum gpugauge_unlock_outcome own = GPUGAUGE_UNLOCK_NOTHING;

        if (entry->stale)
            status = undo_entry(gpu, entry, &own);
        if (!status && !entry->live && own != GPUGAUGE_UNLOCK_UNCONFIRMED)
            journal_survey_settle(&survey, entry);
        *outcome = MAX(*outcome, own);
    }
    journal_survey_clear(&survey);
    return status;
}

static int reset(struct gpugauge_device *gpu, enum gpugauge_unlock_outcome *outcome)
{
    struct journal_survey survey;
    bool partly = false;
    int status = journal_survey_read(gpu, &survey);

    if (!status)
        status = gpu->ops->clocks->reset(gpu, &partly);
    for (size_t i = 0; !status && i < survey.count; i++) {
        const struct journal_entry *entry = &survey.entries[i];

        if (!entry->live && !(partly && entry->uid != geteuid()))
            journal_survey_settle(&survey, entry);
    }
    journal_survey_clear(&survey);
    *outcome = partly ? GPUGAUGE_UNLOCK_PARTLY_RESET : GPUGAUGE_UNLOCK_RESET;
    return status;
}

struct request {
    bool force;
    enum gpugauge_unlock_outcome outcome;
};

static int unlock(struct gpugauge_device *gpu, void *argument)
{
    struct request *request = argument;
    struct journal claim;

    journal_init(&claim, (uint32_t)getpid());

    int status = journal_claim(&claim, gpu);

    if (request->force && (!status || status == GPUGAUGE_E_PERMISSION)) /* Nowhere to claim it. */
        status = reset(gpu, &request->outcome);
    else if (!status)
        status = unlock_stale(gpu, &request->outcome);
    journal_close(&claim, false);
    return status;
}

static int unlock_with_deadline(struct gpugauge_device *gpu, bool force,
                                enum gpugauge_unlock_outcome *outcome)
{
    struct request *request = malloc(sizeof(*request));
    struct errand *errand;

    if (!request)
        return fail_no_memory();
    request->force = force;

    int status = errand_start(gpu, unlock, request, free, &errand);

    if (status || (status = errand_finish(errand, gpugauge_now() + COLD_START_DEADLINE)))
        return status;
    *outcome = request->outcome;
    free(request);
    return GPUGAUGE_OK;
}

int gpugauge_clocks_unlock(const struct gpugauge_device *device, bool force,
                           enum gpugauge_unlock_outcome *outcome)
{
    struct gpugauge_device *gpu = device_physical(device);
    struct gpugauge_lock_holder holder;
    int status = choice_check_writable(gpu->context);

    if (status)
        return status;
    status = journal_find_holder(gpu, &holder);
    if (status == GPUGAUGE_E_NOT_FOUND && !force) {
        *outcome = GPUGAUGE_UNLOCK_NOTHING;
        return GPUGAUGE_OK;
    }
    if (!status && !holder.stale)
        status = journal_fail_held(holder.uid, holder.pid);
    else if (!status || status == GPUGAUGE_E_NOT_FOUND)
        status = gpu->ops->clocks ? unlock_with_deadline(gpu, force, outcome)
                                  : clock_fail_no_method(gpu);
    if (status)
        error_set("cannot unlock the clocks of %s: %s", gpu->id, gpugauge_error_message());
    return status;
}

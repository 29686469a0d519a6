#include "clocks/holds.h"

#include <stdlib.h>

#include "clocks/choice.h"
#include "clocks/unlock.h"
#include "drivers/driver.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/task.h"
#include "os/text.h"

#define APPLY_DEADLINE (3 * SECOND)

/* GPUs are undone in turn, but the next does not wait longer than this for one that is slow. */
#define UNDO_TURN (100 * MILLISECOND)

/* An undo that fails is tried again: nobody may be left to hear of it. */
#define UNDO_PAUSE (100 * MILLISECOND)
enum { UNDO_ATTEMPTS = 3 };

static const struct clock_ops *ops_of(const struct hold *hold)
{
    return hold->gpu->ops->clocks;
}

static int run_step(struct hold *hold, int (*step)(void *hold), int64_t patience)
{
    struct task *task;

    if (!hold->overdue) {
        int status = task_start(step, hold, &task);

        if (status)
            return status;
        if (task_wait(task, gpugauge_now() + patience))
            return task_finish(task);
        hold->overdue = task;
    }
    return fail(GPUGAUGE_E_TIMEOUT, "its driver does not answer");
}

static int prepare(void *argument)
{
    struct hold *hold = argument;
    enum gpugauge_unlock_outcome outcome;
    int status = journal_claim(&hold->journal, hold->gpu);

    if (status)
        return status;
    /* A stale lock that we may not undo must not shut us out. It is then the earlier state. */
    status = unlock_stale(hold->gpu, &outcome);
    if (status && status != GPUGAUGE_E_PERMISSION && status != GPUGAUGE_E_UNSUPPORTED)
        return fail(status, "a stale lock could not be undone: %s", gpugauge_error_message());

    /* What was read during a shortage may not be the state to go back to. */
    unsigned mark = shortage_mark();

    status = ops_of(hold)->plan(hold->gpu, &hold->journal.record.change);
    return shortage_since(mark) ? fail_shortage(shortage_since(mark), "cannot read its state")
                                : status;
}

int holds_prepare(struct holds *holds, const struct device_list *gpus, uint32_t mhz,
                  uint32_t owner_pid)
{
    if (!(holds->items = calloc(gpus->count, sizeof(*holds->items))))
        return fail_no_memory();
    for (size_t i = 0; i < gpus->count; i++) {
        struct hold *hold = &holds->items[holds->count++];

        hold->gpu = gpus->items[i];
        journal_init(&hold->journal, owner_pid);
        hold->journal.record.change.mhz = mhz;

        int status = ops_of(hold) ? run_step(hold, prepare, COLD_START_DEADLINE)
                                  : clock_fail_no_method(hold->gpu);

        if (status)
            return choice_fail_lock(hold->gpu, status);
    }
    return GPUGAUGE_OK;
}

/* The journal comes first, so that there is no instant with a change and no record of it. */
static int try_method(struct hold *hold)
{
    int status = journal_write(&hold->journal, PHASE_CHANGING);

    if (!status)
        status = ops_of(hold)->apply(hold->gpu, &hold->journal.record.change);
    return status ? status : journal_write(&hold->journal, PHASE_CHANGED);
}

static int apply(void *argument)
{
    struct hold *hold = argument;
    struct clock_change *change = &hold->journal.record.change;
    char first_cause[ERROR_MESSAGE_SIZE / 4];
    int first = try_method(hold);

    if ((first != GPUGAUGE_E_PERMISSION && first != GPUGAUGE_E_UNSUPPORTED) || change->made ||
        change->second_method == METHOD_NONE)
        return first;
    text_copy(first_cause, sizeof(first_cause), gpugauge_error_message());
    change->method = change->second_method;

    int second = try_method(hold);

    if (!second)
        return GPUGAUGE_OK;
    return fail(second == GPUGAUGE_E_UNSUPPORTED ? first : second,
                "%s. The other way failed too: %s", first_cause, gpugauge_error_message());
}

int holds_apply(struct holds *holds)
{
    for (size_t i = 0; i < holds->count; i++) {
        int status = run_step(&holds->items[i], apply, APPLY_DEADLINE);

        if (status)
            return choice_fail_lock(holds->items[i].gpu, status);
    }
    return GPUGAUGE_OK;
}

static int check(void *argument)
{
    struct hold *hold = argument;

    if (!ops_of(hold)->is_overridden(hold->gpu, &hold->journal.record.change))
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_LOST, "something else changed the clock setting of %s", hold->gpu->id);
}

int holds_check(struct holds *holds)
{
    for (size_t i = 0; i < holds->count; i++) {
        if (run_step(&holds->items[i], check, DRIVER_DEADLINE) == GPUGAUGE_E_LOST)
            return GPUGAUGE_E_LOST;
    }
    return GPUGAUGE_OK;
}

static int undo_change(struct hold *hold)
{
    for (int attempt = 1;; attempt++) {
        int status = ops_of(hold)->undo(hold->gpu, &hold->journal.record.change);

        if (journal_was_refused(&hold->journal.record, status))
            return GPUGAUGE_OK;
        if (!status || attempt == UNDO_ATTEMPTS)
            return status;
        clock_sleep_until(gpugauge_now() + UNDO_PAUSE);
    }
}

static int undo(void *argument)
{
    struct hold *hold = argument;

    if (hold->overdue && task_wait(hold->overdue, NEVER))
        task_finish(hold->overdue);

    int status = hold->journal.record.change.made ? undo_change(hold) : GPUGAUGE_OK;

    journal_close(&hold->journal, status != GPUGAUGE_OK);
    if (status)
        error_set("the clocks of %s are still locked: %s. Try 'gpugauge clocks unlock'",
                  hold->gpu->id, gpugauge_error_message());
    return status;
}

int holds_undo(struct holds *holds, int64_t deadline)
{
    int status = GPUGAUGE_OK;

    for (size_t i = holds->count; !holds->undo_begun && i > 0; i--) {
        struct hold *hold = &holds->items[i - 1];

        if (!task_start(undo, hold, &hold->undoing))
            task_wait(hold->undoing, gpugauge_now() + UNDO_TURN);
    }
    holds->undo_begun = true;
    for (size_t i = 0; i < holds->count; i++) {
        if (holds->items[i].undoing && !task_wait(holds->items[i].undoing, deadline))
            return fail(GPUGAUGE_E_PENDING,
                        "the driver of %s does not answer; its clocks are put back when it does",
                        holds->items[i].gpu->id);
    }
    for (size_t i = 0; i < holds->count; i++) {
        struct hold *hold = &holds->items[i];
        /* Being short of threads is no reason to leave a GPU locked. */
        int own = hold->undoing ? task_finish(hold->undoing) : undo(hold);

        status = own ? own : status;
    }
    free(holds->items);
    *holds = (struct holds){ 0 };
    return status;
}

#include "recording/ledger.h"

#include <string.h>

#include "drivers/driver.h"
#include "os/error.h"
#include "output/memory.h"
#include "recording/recording.h"

/* A series that has been silent for this long after a region's begin is not waited for. */
#define LONGEST_SILENCE (2 * SECOND)

/* More is a wrong date, and multiples of it would overflow in the analysis. */
enum { MOST_YEARS = 10 };

struct account {
    const struct agenda_item *item;
    struct analysis *analysis; /* NULL until a file reaches the region, and after its result. */

    /* In the file that is being played. */
    struct period fed;
    bool awaits_silent;
    struct account *next_open;
};

struct ledger {
    const struct roster *roster;
    const struct choice *choice;
    size_t count;
    struct account *accounts;
    struct gpugauge_result **results;
    struct period extent; /* Of all the readings so far. */

    /* Of the file that is being played. */
    const struct input *input;
    bool is_last;
    size_t joins_seen;
    int64_t lead_ns;
    int64_t lag_ns;
    size_t next; /* The first account that the file has not reached. */
    struct account *open;
    size_t awaiting_count;
    struct gpugauge_reading *latest; /* By series, for as long as a region may ask. */
    size_t latest_capacity;
};

struct ledger *ledger_new(const struct agenda *agenda, const struct roster *roster,
                          const struct choice *choice)
{
    struct ledger *ledger = must(malloc(sizeof(*ledger)));

    *ledger = (struct ledger){
        .roster = roster,
        .choice = choice,
        .count = agenda->count,
        .accounts = must(calloc(agenda->count, sizeof(*ledger->accounts))),
        .results = must(calloc(agenda->count, sizeof(*ledger->results))),
        .extent = { NEVER, INT64_MIN },
    };
    for (size_t i = 0; i < agenda->count; i++)
        ledger->accounts[i].item = &agenda->items[i];
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->count; i++) {
        analysis_free(ledger->accounts[i].analysis);
        if (ledger->results[i])
            result_free(ledger->results[i]);
    }
    free(ledger->latest);
    free(ledger->results);
    free(ledger->accounts);
    free(ledger);
}

static int start(struct account *account)
{
    const struct period *period = &account->item->period;

    if (account->analysis)
        return GPUGAUGE_OK;

    int status = analysis_new(period->begin_ns, &account->analysis);

    if (!status && period->end_ns != NEVER)
        analysis_set_end(account->analysis, period->end_ns);
    return status;
}

/* One about a device that was not chosen is left out with it. */
static int add_reason(const struct ledger *ledger, const struct account *account,
                      const struct gpugauge_reason *reason)
{
    if (reason->device && !ledger->choice->chosen[member_of(reason->device)->number])
        return GPUGAUGE_OK;
    return analysis_add_reason(account->analysis, reason);
}

static int conclude(struct ledger *ledger, struct account *account)
{
    const struct agenda_item *item = account->item;
    int status = start(account);

    for (size_t i = 0; !status && i < item->reason_count; i++)
        status = add_reason(ledger, account, &item->reasons[i]->reason);
    if (status)
        return status;
    analysis_add_dropped(account->analysis, item->dropped);
    status = analysis_finish(account->analysis, &item->label,
                             &ledger->results[account - ledger->accounts]);
    analysis_free(account->analysis);
    account->analysis = NULL;
    return status;
}

static int add_devices(const struct ledger *ledger, const struct account *account)
{
    const struct roster *roster = ledger->roster;
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && i < roster->count; i++) {
        const struct member *member = roster->members[i];

        if (member->file == roster->file && ledger->choice->chosen[i])
            status = analysis_add_device(account->analysis, member->device, member->host);
    }
    return status;
}

static int follow_roster(struct ledger *ledger)
{
    const struct roster *roster = ledger->roster;
    int status = GPUGAUGE_OK;

    if (ledger->joins_seen == roster->joins)
        return GPUGAUGE_OK;
    ledger->joins_seen = roster->joins;
    for (size_t i = 0; i < roster->count; i++) {
        ledger->lead_ns = MAX(ledger->lead_ns, analysis_lead_ns(roster->members[i]->device));
        ledger->lag_ns = MAX(ledger->lag_ns, analysis_lag_ns(roster->members[i]->device));
    }
    for (struct account *account = ledger->open; !status && account; account = account->next_open)
        status = add_devices(ledger, account);
    return status;
}

/* The readings that bear on a region. A log does not say how far apart its own are. */
static struct period get_reach(const struct ledger *ledger, struct period region)
{
    const struct recording *recording = ledger->input->recording;

    if (!recording)
        return (struct period){ INT64_MIN, NEVER };

    int64_t period_ns = recording->facts.period_ns;

    return (struct period){
        region.begin_ns - ledger->lead_ns - period_ns,
        clock_add(region.end_ns, ledger->lag_ns + period_ns + DRIVER_DEADLINE),
    };
}

/* The whole job has every file's devices; a marked region has those of the files of its time. */
static int open_until(struct ledger *ledger, int64_t time_ns)
{
    int status = follow_roster(ledger);

    for (; !status && ledger->next < ledger->count; ledger->next++) {
        struct account *account = &ledger->accounts[ledger->next];
        bool is_whole = ledger->next == 0;

        account->fed = get_reach(ledger, account->item->period);
        if (!is_whole && account->fed.begin_ns > time_ns)
            break;
        if (!is_whole && account->item->period.end_ns < ledger->input->first_ns)
            continue;
        account->awaits_silent = ledger->input->recording;
        ledger->awaiting_count += account->awaits_silent;
        account->next_open = ledger->open;
        ledger->open = account;
        if (!(status = start(account)))
            status = add_devices(ledger, account);
    }
    return status;
}

static void remember(struct ledger *ledger, const struct gpugauge_reading *readings, size_t count)
{
    if (ledger->next == ledger->count && ledger->awaiting_count == 0)
        return;
    must_succeed(
        ARRAY_RESERVE(ledger->latest, ledger->latest_capacity, ledger->roster->series_count));
    for (size_t i = 0; i < count; i++)
        ledger->latest[readings[i].series] = readings[i];
}

/* A series that is refused, or slow, speaks through its last reading before the region. */
static int feed_silent(struct ledger *ledger, struct account *account)
{
    int status = GPUGAUGE_OK;

    if (!account->awaits_silent)
        return GPUGAUGE_OK;
    account->awaits_silent = false;
    ledger->awaiting_count--;
    for (size_t i = 0; !status && i < ledger->latest_capacity; i++) {
        const struct gpugauge_reading *reading = &ledger->latest[i];

        if (reading->device && reading->time_ns < account->fed.begin_ns &&
            reading->status != GPUGAUGE_E_PENDING && reading->metric->kind != GPUGAUGE_METRIC_EVENT)
            status = analysis_feed(account->analysis, reading, 1);
    }
    return status;
}

/* Near an edge. A live region stopped at the very reading that completed it. */
static int feed_singly(struct account *account, const struct gpugauge_reading *readings,
                       size_t count, bool *is_complete)
{
    const struct agenda_item *item = account->item;
    int status = GPUGAUGE_OK;

    for (size_t i = 0; !status && !*is_complete && i < count; i++) {
        if (!period_has(account->fed, readings[i].time_ns))
            continue;
        status = analysis_feed(account->analysis, &readings[i], 1);
        *is_complete = item->was_measured && readings[i].time_ns >= item->period.end_ns &&
                       analysis_is_complete(account->analysis);
    }
    return status;
}

static int close_account(struct ledger *ledger, struct account **link)
{
    struct account *account = *link;
    int status = feed_silent(ledger, account);

    *link = account->next_open;
    if (!status && ledger->is_last && account->item->period.end_ns != NEVER)
        status = conclude(ledger, account);
    return status;
}

static struct period get_extent(const struct gpugauge_reading *readings, size_t count)
{
    struct period extent = { NEVER, INT64_MIN };

    for (size_t i = 0; i < count; i++) {
        extent.begin_ns = MIN(extent.begin_ns, readings[i].time_ns);
        extent.end_ns = MAX(extent.end_ns, readings[i].time_ns);
    }
    return extent;
}

static int extend(struct ledger *ledger, struct period more)
{
    ledger->extent.begin_ns = MIN(ledger->extent.begin_ns, more.begin_ns);
    ledger->extent.end_ns = MAX(ledger->extent.end_ns, more.end_ns);
    if (period_length(ledger->extent) <= MOST_YEARS * YEAR)
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_INVALID, "the readings span over %d years; check their dates",
                MOST_YEARS);
}

int ledger_feed(struct ledger *ledger, const struct gpugauge_reading *readings, size_t count)
{
    struct period batch = get_extent(readings, count);
    int status = extend(ledger, batch);

    if (status || (status = open_until(ledger, batch.end_ns)))
        return status;
    remember(ledger, readings, count);
    for (struct account **link = &ledger->open, *account; !status && (account = *link);) {
        const struct period *region = &account->item->period;
        bool is_complete = batch.begin_ns > account->fed.end_ns;

        if (batch.begin_ns >= account->fed.begin_ns && batch.end_ns < region->end_ns)
            status = analysis_feed(account->analysis, readings, count);
        else if (batch.end_ns >= account->fed.begin_ns)
            status = feed_singly(account, readings, count, &is_complete);
        if (!status && batch.begin_ns > region->begin_ns + LONGEST_SILENCE)
            status = feed_silent(ledger, account);
        if (!status && is_complete)
            status = close_account(ledger, link);
        else
            link = &account->next_open;
    }
    return status;
}

void ledger_begin_file(struct ledger *ledger, const struct input *input, bool is_last)
{
    ledger->input = input;
    ledger->is_last = is_last;
    ledger->next = 0;
    if (ledger->latest)
        memset(ledger->latest, 0, ledger->latest_capacity * sizeof(*ledger->latest));
}

int ledger_end_file(struct ledger *ledger)
{
    const struct input *input = ledger->input;
    int status = extend(ledger, (struct period){ input->first_ns, input->last_ns });

    if (!status)
        status = open_until(ledger, input->last_ns);
    while (!status && ledger->open)
        status = close_account(ledger, &ledger->open);
    return status;
}

int ledger_finish(struct ledger *ledger, int64_t last_ns, struct report *report)
{
    if (ledger->accounts[0].item->period.end_ns == NEVER)
        analysis_set_end(ledger->accounts[0].analysis, last_ns);
    for (size_t i = 0; i < ledger->count; i++) {
        int status = ledger->results[i] ? GPUGAUGE_OK : conclude(ledger, &ledger->accounts[i]);

        if (status)
            return status;
    }
    report->regions = (const struct gpugauge_result *const *)ledger->results;
    report->region_count = ledger->count;
    return GPUGAUGE_OK;
}

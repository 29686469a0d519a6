#include "exporter/account.h"

#include <math.h>
#include <string.h>

#include "output/clean.h"
#include "output/memory.h"

enum { MOST_XID_CODES = 128 }; /* A driver that reports garbage must not make series without end. */

struct account *account_new(const struct gpugauge_device *device, bool simulated)
{
    struct account *account = must(calloc(1, sizeof(*account)));

    account->device = device;
    label_add(&account->labels, "device", device->id);
    label_add(&account->labels, "kind", device_kind_name(device->kind));
    label_add_known(&account->labels, "vendor", device->vendor);
    label_add_known(&account->labels, "uuid", device->uuid);
    if (simulated)
        label_add(&account->labels, "simulated", "true");
    return account;
}

void account_free(struct account *account)
{
    for (size_t i = 0; i < account->xid_count; i++)
        free(account->xids[i].times_ns);
    free(account->xids);
    free(account->throttles);
    free(account->repeats);
    buffer_free(&account->labels);
    free(account);
}

/* Hardware names some instances, and two with one name would make Prometheus drop samples. */
static bool *find_repeats(const struct gpugauge_reading *readings, size_t count)
{
    bool *repeats = must(calloc(count + 1, sizeof(*repeats)));
    char **names = must(calloc(count + 1, sizeof(*names)));

    for (size_t i = 0; i < count; i++) {
        names[i] = clean_text(readings[i].instance ? readings[i].instance : "", CLEAN_ENCODING);
        for (size_t k = i; k > 0 && readings[k - 1].metric == readings[i].metric; k--)
            repeats[i] |= strcmp(names[k - 1], names[i]) == 0;
    }
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free(names);
    return repeats;
}

static void lay_out(struct account *account)
{
    uint32_t at = 0;

    for (size_t id = 0; id <= METRIC_COUNT; id++) {
        while (at < account->reading_count && account->readings[at].metric->id < id)
            at++;
        account->starts[id] = at;
    }
    free(account->repeats);
    account->repeats = find_repeats(account->readings, account->reading_count);
}

static void note_answers(struct account *account)
{
    int64_t before_ns = account->invalid_ns;

    for (size_t i = 0; i < account->reading_count; i++) {
        const struct gpugauge_reading *reading = &account->readings[i];

        if (reading->status == GPUGAUGE_OK) {
            account->answered_ns = MAX(account->answered_ns, reading->time_ns);
            account->metrics_answered_ns[reading->metric->id] = reading->time_ns;
        }
        if (reading->status == GPUGAUGE_E_INVALID && reading->time_ns > before_ns) {
            account->invalid_ns = MAX(account->invalid_ns, reading->time_ns);
            account->invalid_readings++;
        }
    }
}

static struct throttle_sum *find_throttle(const struct account *account, const char *cause)
{
    for (size_t i = 0; i < account->throttle_count; i++) {
        if (strcmp(account->throttles[i].cause, cause) == 0)
            return &account->throttles[i];
    }
    return NULL;
}

static void sum_throttling(struct account *account)
{
    FOR_EACH_READING (state, account, METRIC_THROTTLE_STATE) {
        if (!state->instance)
            continue;

        struct throttle_sum *sum = find_throttle(account, state->instance);

        if (!sum) {
            must_succeed(ARRAY_RESERVE(account->throttles, account->throttle_capacity,
                                       account->throttle_count + 1));
            sum = &account->throttles[account->throttle_count++];
            sum->cause = state->instance;
        }
        running_sum_feed(&sum->seconds, state);
    }
}

static void time_links(struct account *account)
{
    static const enum metric_id directions[] = { METRIC_LINK_TRANSMIT, METRIC_LINK_RECEIVE };
    uint64_t bytes = 0;
    int64_t time_ns = 0;
    bool whole = true;

    for (size_t i = 0; i < ARRAY_LEN(directions); i++) {
        FOR_EACH_READING (link, account, directions[i]) {
            if (status_is_refusal(link->status))
                continue;
            whole &= link->status == GPUGAUGE_OK;
            bytes += link->integer;
            time_ns = time_ns ? time_ns : link->time_ns;
        }
    }
    if (whole)
        running_rate_feed(&account->link_bytes, bytes, time_ns);
    else
        account->link_bytes = (struct running_rate){ 0 };
}

void account_take_span(struct account *account, const struct gpugauge_snapshot *snapshot,
                       const struct snapshot_span *span)
{
    bool grew = span->count != account->reading_count; /* As its metrics are bound. */

    account->state = span->state;
    account->readings = &snapshot->readings[span->first];
    account->reading_count = span->count;
    if (grew)
        lay_out(account);
    note_answers(account);

    const struct gpugauge_reading *power = account_find(account, METRIC_POWER, NULL);

    running_energy_feed(&account->energy, power, account_find(account, METRIC_ENERGY, NULL));
    running_peak_feed(&account->peak_watts, power);
    running_peak_feed(&account->peak_celsius, account_find(account, METRIC_TEMPERATURE, NULL));
    sum_throttling(account);
    time_links(account);
}

static void count_xid(struct account *account, const struct gpugauge_reading *event)
{
    size_t at = 0;

    while (at < account->xid_count && account->xids[at].code != event->integer)
        at++;
    if (at == MOST_XID_CODES)
        return;
    if (at == account->xid_count) {
        must_succeed(ARRAY_RESERVE(account->xids, account->xid_capacity, ++account->xid_count));
        account->xids[at].code = event->integer;
        account->xids[at].times_ns = must(calloc(RECENT_XIDS, sizeof(int64_t)));
    }

    struct xid_count *xid = &account->xids[at];

    xid->times_ns[xid->count++ % RECENT_XIDS] = event->time_ns;
    xid->latest_ns = event->time_ns;
}

void account_take_event(struct account *account, const struct gpugauge_reading *event)
{
    if (event->metric->id == METRIC_XID_EVENT)
        count_xid(account, event);
    account->events[event->metric->id]++;
}

const struct gpugauge_reading *account_find(const struct account *account, enum metric_id metric,
                                            const char *instance)
{
    static const struct gpugauge_reading lacking = { .status = GPUGAUGE_E_UNSUPPORTED,
                                                     .value = NAN };

    FOR_EACH_READING (reading, account, metric) {
        if (!instance || !reading->instance || strcmp(reading->instance, instance) == 0)
            return reading;
    }
    return &lacking;
}

const struct xid_count *account_get_latest_xid(const struct account *account)
{
    const struct xid_count *latest = NULL;

    for (size_t i = 0; i < account->xid_count; i++) {
        if (!latest || account->xids[i].latest_ns >= latest->latest_ns)
            latest = &account->xids[i];
    }
    return latest;
}

double account_get_joules(const struct account *account)
{
    bool measuring = !account_find(account, METRIC_POWER, NULL)->status ||
                     !account_find(account, METRIC_ENERGY, NULL)->status;

    return measuring ? account->energy.joules : NAN;
}

double account_get_throttled_seconds(const struct account *account, const char *cause)
{
    const struct throttle_sum *sum = find_throttle(account, cause);

    if (!sum || sum->seconds.failed ||
        !status_is_refusal(account_find(account, METRIC_THROTTLE_TIME, cause)->status))
        return NAN;
    return running_sum_get(&sum->seconds);
}

bool metric_is_of_power_domain(enum metric_id metric)
{
    return metric == METRIC_POWER || metric == METRIC_POWER_AVERAGE || metric == METRIC_ENERGY;
}

#include "recording/smi_log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/error.h"
#include "recording/smi_gpus.h"
#include "recording/warning.h"

#define HOUR (3600 * SECOND)
#define LONGEST_PAUSE_IN_AUTUMN (60 * SECOND)
#define LONGEST_CLOCK_CORRECTION (2 * SECOND)

/* A log with more flaws than one in this many rows, and than a few, is not to be believed. */
enum { ROWS_PER_FLAW = 10, FEW_FLAWS = 3 };

enum { HOURS_IN_A_DAY = 24, LAST_HOUR_OF_CLOCK_CHANGES = 3 };

enum { BATCH_SIZE = 256 };

struct smi_log {
    struct input input;
    struct smi_rows rows;
    struct smi_gpus gpus;
    bool warned_of_summer;
    struct gpugauge_reading batch[BATCH_SIZE];
    size_t batch_count;
};

static void add_reading(struct smi_log *log, const struct smi_gpu *gpu,
                        const struct smi_column *column)
{
    const struct smi_field *field = column->field;
    struct gpugauge_reading *reading = &log->batch[log->batch_count++];
    struct slice cell = log->rows.cells[column->position];

    reading->device = gpu->member->device;
    reading->metric = &catalogue[field->metric];
    reading->instance = field->instance;
    reading->time_ns = gpu->latest_ns;
    reading->series = (uint32_t)gpu->member->number * SMI_MOST_SERIES + column->series;
    if (!smi_field_read(field, cell, reading)) {
        error_set("'%.*s' is no value of %s", SLICE_SHOWN(cell), field->name);
        smi_rows_note_flaw(&log->rows);
    }
}

/* A GPU's power is from the least smoothed column that it fills, which its first value shows. */
static void add_power(struct smi_log *log, struct smi_gpu *gpu)
{
    const size_t *positions = log->rows.header.powers;

    if (gpu->power < SMI_POWER_FIELDS && positions[gpu->power] != SMI_NO_COLUMN) {
        add_reading(log, gpu,
                    &(struct smi_column){ &smi_fields[gpu->power], positions[gpu->power] });
        return;
    }
    for (size_t field = 0; field < SMI_POWER_FIELDS; field++) {
        if (positions[field] == SMI_NO_COLUMN)
            continue;
        add_reading(log, gpu, &(struct smi_column){ &smi_fields[field], positions[field] });
        if (log->batch[log->batch_count - 1].status == GPUGAUGE_OK) {
            smi_gpus_set_power(&log->gpus, gpu, field);
            return;
        }
        log->batch_count--;
    }
}

/* Clocks go forward on a whole hour of the night. A real pause rarely fits that to the row. */
static bool summer_began(const struct smi_gpu *gpu, int64_t step_ns)
{
    int64_t before_ns = gpu->latest_ns - gpu->shift_ns;
    int64_t pause_ns = step_ns - HOUR;
    int64_t hour = (before_ns + pause_ns) / HOUR;

    return pause_ns > 0 && pause_ns <= MAX(2 * gpu->pace_ns, SECOND) && gpu->pace_ns < HOUR / 4 &&
           hour > before_ns / HOUR && hour % HOURS_IN_A_DAY <= LAST_HOUR_OF_CLOCK_CHANGES;
}

static bool summer_ended(const struct smi_gpu *gpu, int64_t step_ns)
{
    int64_t pause_ns = step_ns + HOUR;

    return step_ns < -LONGEST_CLOCK_CORRECTION && pause_ns > 0 &&
           pause_ns <= MAX(2 * gpu->pace_ns, LONGEST_PAUSE_IN_AUTUMN);
}

/* The time from a GPU's last row to this one. A log is in local time, and names no zone. */
static int64_t measure_step(struct smi_log *log, struct smi_gpu *gpu)
{
    int64_t step_ns = log->rows.time_ns + gpu->shift_ns - gpu->latest_ns;

    if (summer_ended(gpu, step_ns)) {
        gpu->shift_ns += HOUR;
    } else if (summer_began(gpu, step_ns)) {
        gpu->shift_ns -= HOUR;
        if (!log->warned_of_summer)
            warn_of_file(log->input.path,
                         "line %" PRIu64
                         ": the time leaps by an hour, which is taken for the start of summer time",
                         log->rows.lines.number);
        log->warned_of_summer = true;
    }
    return log->rows.time_ns + gpu->shift_ns - gpu->latest_ns;
}

/* For a row that is not after its GPU's last. If it is only to be left out, this is no failure. */
static int explain_step_back(struct smi_log *log, int64_t back_ns)
{
    if (back_ns > LONGEST_CLOCK_CORRECTION)
        return smi_rows_locate(
            &log->rows,
            fail(GPUGAUGE_E_INVALID,
                 "the time goes back by %.1f s; sort the rows from the oldest on, and keep "
                 "each machine's in a file of its own",
                 (double)back_ns / 1e9));
    if (back_ns == 0 && !log->rows.clock.has_fraction)
        error_set("the times have been rounded, so that rows share one; " KEEP_TIMES);
    else
        error_set("the time is not after that of this GPU's last row; if the rows are of several "
                  "GPUs, log 'index' too");
    smi_rows_note_flaw(&log->rows);
    return GPUGAUGE_OK;
}

static int add_row(struct smi_log *log, struct roster *roster)
{
    const struct smi_header *header = &log->rows.header;
    struct smi_gpu *gpu;
    int status = smi_gpus_identify(&log->gpus, &log->rows, roster, &gpu);

    if (status)
        return smi_rows_locate(&log->rows, status);
    if (!gpu) {
        error_set("the row does not say which GPU it is about");
        smi_rows_note_flaw(&log->rows);
        return GPUGAUGE_OK;
    }

    int64_t step_ns = measure_step(log, gpu);

    if (step_ns <= 0)
        return explain_step_back(log, -step_ns);
    gpu->pace_ns = gpu->latest_ns ? step_ns : 0;
    gpu->latest_ns += step_ns;
    log->input.last_ns = MAX(log->input.last_ns, gpu->latest_ns);
    if (gpu->latest_ns <= gpu->member->played_ns)
        return GPUGAUGE_OK;
    gpu->member->played_ns = gpu->latest_ns;
    add_power(log, gpu);
    for (size_t i = 0; i < header->column_count; i++)
        add_reading(log, gpu, &header->columns[i]);
    return GPUGAUGE_OK;
}

static int flush(struct smi_log *log, struct input_sink *sink)
{
    size_t count = log->batch_count;

    log->batch_count = 0;
    return sink->take(sink, log->batch, count);
}

static int judge_flaws(const struct smi_log *log)
{
    const struct smi_rows *rows = &log->rows;

    if (rows->flaws - rows->remarks > MAX(FEW_FLAWS, rows->count / ROWS_PER_FLAW) ||
        log->gpus.count == 0)
        return fail(GPUGAUGE_E_INVALID, "%s", rows->first_flaw);
    if (rows->flaws > 0)
        warn_of_file(log->input.path, "%s (left out; %" PRIu64 " such in all)", rows->first_flaw,
                     rows->flaws);
    return GPUGAUGE_OK;
}

static int play(struct input *input, struct roster *roster, struct input_sink *sink)
{
    struct smi_log *log = CONTAINER_OF(input, struct smi_log, input);
    int status;

    do {
        status = add_row(log, roster);
        if (!status && log->batch_count > BATCH_SIZE - SMI_MOST_SERIES)
            status = flush(log, sink);
    } while (!status && smi_rows_take(&log->rows));
    if (status || (status = log->rows.status) || (status = flush(log, sink)))
        return status;
    return judge_flaws(log);
}

static void close_log(struct input *input)
{
    struct smi_log *log = CONTAINER_OF(input, struct smi_log, input);

    lines_close(&log->rows.lines);
    free(log->gpus.items);
    free(log);
}

static int take_first_row(struct smi_log *log)
{
    struct smi_rows *rows = &log->rows;
    uint64_t header_line = rows->lines.number;

    if (!smi_rows_take(rows)) {
        if (rows->status)
            return rows->status;
        if (rows->flaws > 0)
            return fail(GPUGAUGE_E_INVALID, "%s", rows->first_flaw);
        return fail(GPUGAUGE_E_INVALID, "line %" PRIu64 ": no whole row follows the header",
                    header_line);
    }

    struct smi_rows ahead = *rows;

    ahead.lines.may_read = false;
    smi_gpus_find_rounds(&log->gpus, &ahead);
    rows->clock.has_fraction = ahead.clock.has_fraction;
    log->input.first_ns = log->input.last_ns = rows->time_ns;
    return GPUGAUGE_OK;
}

bool smi_log_is_log(const char *path)
{
    struct smi_rows rows;
    bool has_header = smi_rows_open(&rows, path) == GPUGAUGE_OK;

    lines_close(&rows.lines);
    return has_header;
}

int smi_log_open(const char *path, const char *model, const char *host, struct input **out)
{
    struct smi_log *log = calloc(1, sizeof(*log));

    if (!log)
        return fail_no_memory();
    log->input = (struct input){ .path = path, .play = play, .close = close_log };
    log->gpus = (struct smi_gpus){ .path = path, .model = model, .host = host };

    int status = smi_rows_open(&log->rows, path);

    if (status || (status = take_first_row(log))) {
        close_log(&log->input);
        return status;
    }
    *out = &log->input;
    return GPUGAUGE_OK;
}

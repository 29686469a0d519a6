#include "drivers/nvml/getters.h"

#include <string.h>

#include "os/clock.h"

/* A read follows its binding at once, unless the machine is very busy. */
#define TRIAL_LIFE SECOND

enum { MOST_FIELDS_AT_ONCE = 128 };

static struct nvml_trial *find_trial(struct nvml_gpu *gpu, const struct nvml_row *row,
                                     unsigned argument)
{
    struct nvml_question question = { row->question.call, row->question.field, argument };

    if (gpu->trial_count > 0 && gpugauge_now() - gpu->trials[0].time_ns > TRIAL_LIFE)
        gpu->trial_count = 0;
    for (struct nvml_trial *trial = gpu->trials; trial < gpu->trials + gpu->trial_count; trial++) {
        if (!trial->is_spent && memcmp(&trial->question, &question, sizeof(question)) == 0)
            return trial;
    }
    return NULL;
}

/* The trial that spares a channel its first call, or NULL. */
static const struct nvml_trial *spend_trial(struct nvml_gpu *gpu, const struct channel *channel)
{
    struct nvml_trial *trial = channel->source->lane == LANE_FAST
                                   ? find_trial(gpu, nvml_row_of(channel), (unsigned)channel->key)
                                   : NULL;

    if (trial)
        trial->is_spent = true;
    return trial;
}

static void answer(struct channel *channel, int status, bool is_number, int64_t number)
{
    const struct nvml_row *row = nvml_row_of(channel);

    if (status || !is_number)
        channel_fail(channel, status ? status : GPUGAUGE_E_INVALID);
    else if (row->zero_is_absent && number == 0)
        channel_fail(channel, GPUGAUGE_E_UNSUPPORTED);
    else if (row->bits)
        channel_set_integer(channel, ((uint64_t)number & row->bits) != 0);
    else if (row->convert)
        channel_set(channel, row->convert((double)number));
    else if (number >= 0)
        channel_set_integer(channel, (uint64_t)number);
    else
        channel_set(channel, (double)number);
}

static void answer_from(struct channel *channel, int status, enum nvml_call call,
                        const union nvml_output *output)
{
    struct nvml_member member = nvml_row_of(channel)->member;
    int64_t number;
    bool is_number =
        nvml_output_get_number(output, member.size ? member : nvml_getters[call].first, &number);

    answer(channel, status, is_number, number);
}

static bool share_call(const struct channel *a, const struct channel *b)
{
    return nvml_row_of(a)->question.call == nvml_row_of(b)->question.call && a->key == b->key;
}

/* Make the first channel's call, and answer all that share it. */
static int read_getter(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    enum nvml_call call = nvml_row_of(channels[0])->question.call;
    const struct nvml_trial *trial = spend_trial(gpu, channels[0]);
    union nvml_output output;
    int status =
        trial ? trial->status : nvml_gpu_get(gpu, call, (unsigned)channels[0]->key, &output);

    for (size_t i = 0; i < count; i++) {
        if (!share_call(channels[0], channels[i]))
            continue;
        answer_from(channels[i], status, call, trial ? &trial->output : &output);
        channels[i]->reading.time_ns = trial ? trial->time_ns : 0;
    }
    return status_is_device_state(status) ? status : GPUGAUGE_OK;
}

struct field_batch {
    size_t count;
    struct nvml_field_value fields[MOST_FIELDS_AT_ONCE];
    struct {
        struct channel *channel;
        size_t field;
    } askers[MOST_FIELDS_AT_ONCE];
    size_t asker_count;
};

static void add_field(struct field_batch *batch, struct channel *channel)
{
    struct nvml_field_value wanted = { .field_id = nvml_row_of(channel)->question.field,
                                       .scope_id = (uint32_t)channel->key };
    const struct nvml_field_value *last = batch->count ? &batch->fields[batch->count - 1] : NULL;

    /* Rows that share a field are neighbours. */
    if (!last || last->field_id != wanted.field_id || last->scope_id != wanted.scope_id)
        batch->fields[batch->count++] = wanted;
    batch->askers[batch->asker_count].channel = channel;
    batch->askers[batch->asker_count++].field = batch->count - 1;
}

static int answer_field(struct nvml_gpu *gpu, struct channel *channel,
                        const struct nvml_field_value *field)
{
    const struct nvml_question *otherwise = &nvml_row_of(channel)->otherwise;
    uint8_t *lacks = &gpu->lacks[otherwise->call];
    int status = nvml_gpu_check(gpu, field->nvml_return);

    if (status == GPUGAUGE_E_UNSUPPORTED && otherwise->call &&
        !(*lacks >> otherwise->argument & 1)) {
        union nvml_output output;

        status = nvml_gpu_get(gpu, otherwise->call, otherwise->argument, &output);
        if (status == GPUGAUGE_E_UNSUPPORTED)
            *lacks |= (uint8_t)(1U << otherwise->argument);
        answer_from(channel, status, otherwise->call, &output);
    } else {
        int64_t number = 0;
        bool is_number = nvml_field_get_number(field, &number);

        answer(channel, status, is_number, number);
    }
    return status;
}

static void take_field(struct nvml_gpu *gpu, struct field_batch *batch, struct channel *channel)
{
    const struct nvml_trial *trial = spend_trial(gpu, channel);

    if (trial) {
        answer_field(gpu, channel, &trial->field);
        channel->reading.time_ns = trial->time_ns;
    } else {
        add_field(batch, channel);
    }
}

static int read_fields(struct nvml_gpu *gpu, struct field_batch *batch)
{
    nvml_get_fields(&gpu->session->api, gpu->handle, batch->fields, batch->count);
    for (size_t i = 0; i < batch->asker_count; i++) {
        int status =
            answer_field(gpu, batch->askers[i].channel, &batch->fields[batch->askers[i].field]);

        if (status_is_device_state(status))
            return status;
    }
    batch->count = batch->asker_count = 0;
    return GPUGAUGE_OK;
}

static bool is_first_to_call(struct channel *const *channels, size_t index)
{
    for (size_t i = index; i > 0; i--) {
        if (share_call(channels[i - 1], channels[index]))
            return false;
    }
    return true;
}

int nvml_getters_read(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    struct field_batch batch; /* Too large to zero at every read. */
    int status = GPUGAUGE_OK;

    batch.count = batch.asker_count = 0;
    for (size_t i = 0; !status && i < count; i++) {
        if (nvml_row_of(channels[i])->question.call == CALL_NONE)
            take_field(gpu, &batch, channels[i]);
        else if (is_first_to_call(channels, i))
            status = read_getter(gpu, channels + i, count - i);
        if (batch.asker_count == MOST_FIELDS_AT_ONCE)
            status = read_fields(gpu, &batch);
    }
    return !status && batch.count > 0 ? read_fields(gpu, &batch) : status;
}

static const struct nvml_trial *make_trial(struct nvml_gpu *gpu, const struct nvml_row *row,
                                           unsigned argument)
{
    gpu->trial_count %= NVML_MOST_TRIALS;

    struct nvml_trial *trial = &gpu->trials[gpu->trial_count++];

    *trial = (struct nvml_trial){
        .question = { row->question.call, row->question.field, argument },
        .field = { .field_id = row->question.field, .scope_id = argument },
    };
    if (row->question.call) {
        trial->status = nvml_gpu_get(gpu, row->question.call, argument, &trial->output);
    } else {
        nvml_get_fields(&gpu->session->api, gpu->handle, &trial->field, 1);
        trial->status = nvml_gpu_check(gpu, trial->field.nvml_return);
    }
    trial->time_ns = gpugauge_now();
    trial->is_spent = trial->status && !status_is_refusal(trial->status); /* That may pass. */
    return trial;
}

int nvml_getters_try(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument)
{
    const struct nvml_trial *trial = find_trial(gpu, row, argument);
    int64_t number;

    if (!trial)
        trial = make_trial(gpu, row, argument);
    if (row->zero_is_absent && !row->question.call && !trial->status &&
        nvml_field_get_number(&trial->field, &number) && number == 0)
        return GPUGAUGE_E_UNSUPPORTED;
    return trial->status;
}

int nvml_getters_look_for(struct nvml_gpu *gpu, const struct nvml_row *row, unsigned argument)
{
    const struct nvml_api *api = &gpu->session->api;
    enum nvml_call call = row->question.call;
    bool is_there =
        call ? api->getters[call] != NULL : api->get_fields || api->getters[row->otherwise.call];

    (void)argument;
    return is_there ? GPUGAUGE_OK : GPUGAUGE_E_UNSUPPORTED;
}

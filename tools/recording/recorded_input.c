#include "recording/recorded_input.h"

#include "output/memory.h"
#include "recording/enrolment.h"
#include "recording/playback.h"

struct recorded_input {
    struct input input;
    struct recording recording;
};

static struct recording *recording_of(struct input *input)
{
    return &CONTAINER_OF(input, struct recorded_input, input)->recording;
}

static int enrol(struct input *input, struct roster *roster)
{
    struct database database;

    recording_connect(input->recording, &database);
    enrolment_read(recording_of(input), &database, roster);
    database_close(&database);
    return database.status;
}

static int play(struct input *input, struct roster *roster, struct input_sink *sink)
{
    struct gpugauge_reading readings[PLAYBACK_BATCH];
    struct playback playback;
    size_t count;
    int status = playback_open(&playback, recording_of(input), roster);

    while (!status && !(status = playback_read(&playback, readings, &count)) && count > 0)
        status = sink->take(sink, readings, count);
    playback_close(&playback);
    return status;
}

static void close_input(struct input *input)
{
    struct recorded_input *recorded = CONTAINER_OF(input, struct recorded_input, input);

    recording_close(&recorded->recording);
    free(recorded);
}

int recorded_input_open(const char *path, struct input **out)
{
    struct recorded_input *recorded = must(calloc(1, sizeof(*recorded)));
    int status = recording_open(&recorded->recording, path);

    if (status) {
        close_input(&recorded->input);
        return status;
    }
    recorded->input = (struct input){ .path = path,
                                      .recording = &recorded->recording,
                                      .first_ns = recorded->recording.first_ns,
                                      .last_ns = recorded->recording.last_ns,
                                      .enrol = enrol,
                                      .play = play,
                                      .close = close_input };
    *out = &recorded->input;
    return GPUGAUGE_OK;
}

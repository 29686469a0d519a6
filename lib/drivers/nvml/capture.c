/* Saving a machine: its GPUs' answers, each under a deadline, and what the kernel says of them. */
#include <stdlib.h>
#include <string.h>

#include "drivers/nvml/mig.h"
#include "drivers/nvml/transcript.h"
#include "os/clock.h"
#include "os/task.h"
#include "os/text.h"

/* For hundreds of calls a GPU, and a wait for GPM on each of its MIG instances. */
#define CAPTURE_DEADLINE (4 * SECOND)

struct job {
    struct job *next;
    struct nvml_gpu *gpu;
    struct task *task;
    struct nvml_transcript transcript;
};

static void job_free(void *argument)
{
    struct job *job = argument;

    nvml_transcript_clear(&job->transcript);
    nvml_session_release(job->gpu->session);
    free(job);
}

static void name_subject(struct nvml_transcript *transcript, const struct nvml_gpu *gpu)
{
    text_format(transcript->subject, sizeof(transcript->subject), "gpu%u", gpu->index);
}

static int transcribe_with_instances(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    struct nvml_census census;
    int status = nvml_gpu_attach(gpu);

    if (status)
        return status;
    name_subject(transcript, gpu);
    nvml_transcribe(transcript, gpu);
    nvml_mig_take_census(gpu, &census);
    for (size_t i = 0; i < census.count; i++) {
        const struct nvml_instance *instance = &census.instances[i];
        struct nvml_gpu partition = { .session = gpu->session,
                                      .parent = gpu,
                                      .instance = *instance,
                                      .handle = instance->handle };

        name_subject(transcript, gpu);
        long_text_add(&transcript->answers, "%s nvmlDeviceGetMigDeviceHandleByIndex %u =\n",
                      transcript->subject, instance->slot);
        text_append(transcript->subject, sizeof(transcript->subject), ".%u", instance->slot);
        nvml_transcribe(transcript, &partition);
    }
    return transcript->answers.failed || transcript->secrets.failed ? GPUGAUGE_E_SYSTEM
                                                                    : GPUGAUGE_OK;
}

static int run_job(void *argument)
{
    struct job *job = argument;
    struct nvml_session *session = job->gpu->session;

    nvml_session_enter(session);
    return nvml_session_leave(session, transcribe_with_instances(&job->transcript, job->gpu));
}

/* For a GPU that gave no transcript: what discovery learnt of it, and how it fails. */
static void write_silent(struct nvml_transcript *transcript, struct nvml_gpu *gpu, int status)
{
    struct nvml_identity identity = nvml_gpu_copy_identity(gpu);

    name_subject(transcript, gpu);
    nvml_transcribe_address(transcript, identity.pci, identity.pci_id);
    nvml_transcribe_text(transcript, CALL_UUID, identity.uuid);
    nvml_transcribe_text(transcript, CALL_NAME, identity.name);
    if (status == GPUGAUGE_E_TIMEOUT)
        long_text_add(&transcript->answers, "%s * ! hang\n", transcript->subject);
    else if (status == GPUGAUGE_E_LOST || status == GPUGAUGE_E_PERMISSION)
        long_text_add(&transcript->answers, "%s * ! error %d\n", transcript->subject,
                      status == GPUGAUGE_E_LOST ? NV_ERROR_GPU_IS_LOST : NV_ERROR_NO_PERMISSION);
}

static int start_job(struct nvml_gpu *gpu, struct job **out)
{
    if (nvml_gpu_is_asleep(gpu))
        return GPUGAUGE_E_ASLEEP;
    if (gpu->probe == ERRAND_STUCK)
        return GPUGAUGE_E_TIMEOUT;

    struct job *job = calloc(1, sizeof(*job));

    if (!job)
        return GPUGAUGE_E_SYSTEM;
    job->gpu = gpu;
    gpu->session->references++;

    int status = task_start(run_job, job, &job->task);

    if (status)
        job_free(job);
    else
        *out = job;
    return status;
}

static void finish_job(struct job *job, int64_t deadline, struct nvml_transcript *whole)
{
    if (!task_wait(job->task, deadline)) {
        write_silent(whole, job->gpu, GPUGAUGE_E_TIMEOUT);
        task_abandon(job->task, job_free);
        return;
    }

    int status = task_finish(job->task);

    if (status) {
        write_silent(whole, job->gpu, status);
    } else {
        long_text_join(&whole->answers, &job->transcript.answers);
        long_text_join(&whole->secrets, &job->transcript.secrets);
    }
    job_free(job);
}

static void transcribe_all(struct nvml_session *session, struct nvml_transcript *whole)
{
    int64_t deadline = gpugauge_now() + CAPTURE_DEADLINE;
    struct job *jobs = NULL;
    struct job **last = &jobs;

    if (session->started)
        long_text_add(
            &whole->answers,
            "system nvmlSystemGetDriverVersion = %s\nsystem nvmlSystemGetNVMLVersion = %s\n",
            session->driver_version, session->library_version);
    else if (session->survey != ERRAND_NONE)
        long_text_add(&whole->answers, "system nvmlInit_v2 ! hang\n");
    else if (session->survey_result)
        long_text_add(&whole->answers, "system nvmlInit_v2 ! error %d\n", session->survey_result);
    long_text_add(&whole->answers, "system nvmlDeviceGetCount_v2 = %u\n", session->gpu_count);

    FOR_EACH_GPU(gpu, session->gpus)
    {
        int status = start_job(gpu, last);

        if (status)
            write_silent(whole, gpu, status);
        else
            last = &(*last)->next;
    }
    for (struct job *job = jobs, *next; job; job = next) {
        next = job->next;
        finish_job(job, deadline, whole);
    }
}

static void add_trees(struct nvml_session *session, struct capture_sink *sink)
{
    static const char *const files[] = { "driver", "msi_irqs/*", "power/runtime_status" };
    char pattern[128];

    FOR_EACH_GPU(gpu, session->gpus)
    {
        struct nvml_identity identity = nvml_gpu_copy_identity(gpu);

        for (size_t i = 0; identity.pci[0] && i < ARRAY_LEN(files); i++) {
            text_format(pattern, sizeof(pattern), "sys/bus/pci/devices/%s/%s", identity.pci,
                        files[i]);
            sink->add_tree(sink, pattern);
        }
    }
}

void nvml_capture(void *state, struct capture_sink *sink)
{
    struct nvml_session *session = state;
    struct nvml_transcript whole = { 0 };

    if (!session->library)
        return;
    transcribe_all(session, &whole);
    if (!whole.answers.failed && !whole.secrets.failed) {
        for (char *rest = whole.secrets.chars, *secret; (secret = strsep(&rest, "\n"));) {
            if (*secret)
                sink->add_secret(sink, secret);
        }
        sink->add_answers(sink, session->vendor->library_name, whole.answers.chars);
    }
    add_trees(session, sink);
    nvml_transcript_clear(&whole);
}

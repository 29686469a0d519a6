/* One context's use of one vendor's library, from loading it to shutting it down. */
#pragma once

#include "drivers/driver.h"
#include "drivers/nvml/vendor.h"

/* A call that is made on a task, and of which only one may be under way. */
enum nvml_errand { ERRAND_NONE, ERRAND_RUNNING, ERRAND_STUCK };

struct nvml_session {
    atomic_uint references; /* The context's, and one for each task, which may outlive it. */
    const struct nvml_vendor *vendor;
    const struct machine *machine; /* Goes with the context, so tasks keep off it. */
    void *library;
    struct nvml_api api;

    pthread_rwlock_t use_lock; /* Shared by all who call the library, against its shutdown. */
    atomic_bool pinned;        /* It must not be shut down before the end. */

    pthread_mutex_t start_lock;
    bool is_initialized;
    atomic_bool started; /* It has been initialised once, and the next three are fixed. */
    char library_version[NVML_TEXT_SIZE];
    char driver_version[NVML_TEXT_SIZE];
    uint64_t driver_number; /* As NVML_DRIVER() gives it, or 0 if unknown. */

    /* Only discovery adds GPUs, at the end. Any thread may walk them. */
    struct nvml_gpu *_Atomic gpus;
    pthread_mutex_t identity_lock; /* Over theirs, until they are complete. */

    /* Discovery's. */
    _Atomic enum nvml_errand survey;
    int survey_result;
    unsigned surveyed_count;
    unsigned gpu_count;
    bool by_address;  /* A GPU may be asleep, so the kernel lists them and NVML does not. */
    bool attach_none; /* Starting must not touch the GPUs, since some may sleep on. */
    _Atomic int64_t first_attach_ns;
    _Atomic int64_t last_progress_ns;
    struct nvml_rest *rest;
};

#define NVML_DRIVER(major, minor, patch) ((major)*UINT64_C(1000000) + (minor)*1000 + (patch))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `gpu` is declared here. */
#define FOR_EACH_GPU(gpu, first) for (struct nvml_gpu *gpu = (first); (gpu); (gpu) = (gpu)->next)

int nvml_session_open(const struct nvml_vendor *vendor, const struct machine *machine,
                      void **state);
void nvml_session_close(void *state);

/* Load the library unless it is loaded, which calls nothing in it. */
int nvml_session_load(struct nvml_session *session);

/* Initialise it unless that is done. May block for ever. Returns NVML's result. */
int nvml_session_start(struct nvml_session *session);

/* Around any use of a GPU, from reaching it to its last call. Entering may block for ever. */
static inline void nvml_session_enter(struct nvml_session *session)
{
    pthread_rwlock_rdlock(&session->use_lock);
}

static inline int nvml_session_leave(struct nvml_session *session, int status)
{
    pthread_rwlock_unlock(&session->use_lock);
    return status;
}

bool nvml_session_has_sleeper(const struct nvml_session *session);

/* Shut the library down and set its first GPU resting. False if it is in use. */
bool nvml_session_rest(struct nvml_session *session);

void nvml_session_release(struct nvml_session *session);

/* The rest of struct driver. */
int nvml_discover(void *state, struct device_list *found);
int nvml_list_visible(void *state, struct device_list *visible);
void nvml_capture(void *state, struct capture_sink *sink);

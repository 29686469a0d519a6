/* A GPU, or a MIG instance of one, as its library knows it. */
#pragma once

#include "drivers/nvml/session.h"
#include "drivers/pci_sysfs.h"

/* What does not change while the driver runs. */
struct nvml_identity {
    char pci[PCI_TEXT_SIZE];
    char uuid[NVML_TEXT_SIZE];
    char name[NVML_TEXT_SIZE];
    uint32_t pci_id;
    uint32_t architecture;
    uint32_t board_id;
    bool shares_board;
    bool has_instant_power;
    bool has_unified_memory;
    bool has_mig;
};

/* A MIG instance, as one look at its GPU found it. */
struct nvml_instance {
    void *handle;
    unsigned slot;
    uint32_t gpu_instance;
    uint32_t compute_instance;
    char uuid[NVML_TEXT_SIZE];
    char name[NVML_TEXT_SIZE];
};

enum { NVML_MOST_INSTANCES = 16 };

struct nvml_census {
    bool complete;
    size_t count;
    struct nvml_instance instances[NVML_MOST_INSTANCES];
};

/* What a row's question gave as it was bound, which also serves the read that follows. */
struct nvml_trial {
    struct nvml_question question;
    int64_t time_ns;
    int status;
    bool is_spent;
    union nvml_output output;      /* Of a getter... */
    struct nvml_field_value field; /* ...or a field. */
};

enum { NVML_MOST_TRIALS = 48 };

struct nvml_source {
    struct source source;
    struct nvml_gpu *gpu;
};

struct nvml_gpu {
    struct nvml_session *session;
    struct nvml_gpu *_Atomic next;
    struct gpugauge_device *_Atomic device; /* Goes with the context, so tasks keep off it. */
    void *_Atomic handle;
    struct nvml_source sources[SOURCE_COUNT];

    /* Of a MIG instance. */
    struct nvml_gpu *parent;
    struct nvml_instance instance;

    /* Of a GPU. */
    unsigned index;
    struct nvml_gpu *_Atomic partitions; /* Retired ones too. */
    struct pci_power power;
    _Atomic int link_count; /* Negative until it has said. */
    atomic_bool in_mig_mode;
    atomic_bool resting; /* It counts as asleep, so that it can become so. */
    pthread_mutex_t attach_lock;
    atomic_bool attached;
    atomic_bool forbidden;
    atomic_uint generation; /* Rises each time it is attached. What older ones set up is gone. */
    atomic_bool identified; /* From then on the identity is fixed. */
    struct nvml_identity identity;

    /* Discovery's. */
    _Atomic enum nvml_errand probe;
    struct task *task;
    struct nvml_census census;
    bool has_new_census;

    /* Under the fast lane's lock. */
    struct nvml_trial trials[NVML_MOST_TRIALS];
    size_t trial_count;
    bool has_gpm; /* Once it has said so. */

    /* Under the slow lane's lock. */
    uint64_t wired_links;
    uint8_t lacks[CALL_COUNT]; /* Of rows' `otherwise`: a bit for each argument asked in vain. */
    struct nvml_gpm *gpm;
    struct nvml_xids *xids;
};

/* Add one to the end of a list. NULL, with the error message set, if memory runs out. */
struct nvml_gpu *nvml_gpu_append(struct nvml_session *session, struct nvml_gpu *_Atomic *list);
void nvml_gpus_free(struct nvml_gpu *first); /* Detach them first. */

/*
 * Enter the session, and do this before any call on a GPU: see that it is awake and not known to
 * be stuck, and find it anew if it was lost. Once this has succeeded, its identity may be read.
 */
int nvml_gpu_reach(struct nvml_gpu *gpu);

/* The same, without the checks that are discovery's own business. May block for ever. */
int nvml_gpu_attach(struct nvml_gpu *gpu);

/* Give back what the library made for it and its partitions. No call may be under way. */
void nvml_gpu_detach(struct nvml_gpu *gpu);

bool nvml_gpu_is_asleep(struct nvml_gpu *gpu);

/* As much of the identity as is known yet. */
struct nvml_identity nvml_gpu_copy_identity(struct nvml_gpu *gpu);

/* As nvml_status(), and note a loss for nvml_gpu_reach(). */
int nvml_gpu_check(struct nvml_gpu *gpu, int result);

/* These return a reading's status. */
int nvml_gpu_get(struct nvml_gpu *gpu, enum nvml_call call, unsigned argument,
                 union nvml_output *output);
int nvml_gpu_get_field(struct nvml_gpu *gpu, unsigned field, unsigned scope, int64_t *number);
int nvml_gpu_check_field(struct nvml_gpu *gpu, const struct nvml_field_value *field,
                         int64_t *number);

static inline struct nvml_gpu *nvml_gpu_physical(struct nvml_gpu *gpu)
{
    return gpu->parent ? gpu->parent : gpu;
}

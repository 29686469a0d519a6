#include "drivers/nvml/rest.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"
#include "os/thread.h"

#define IDLE_BEFORE_REST (30 * SECOND)
#define MOST_IDLE_BEFORE_REST (3600 * SECOND)
#define LOOK_WHILE_AWAKE SECOND
#define LOOK_WHILE_RESTING (100 * MILLISECOND)

/* The driver looks at a GPU every 5 s, and suspends one that it has found idle three times. */
#define LONGEST_REST (20 * SECOND)

struct nvml_rest {
    struct nvml_gpu *gpu;
    int policy_fd; /* The driver's own word on whether it ever suspends this GPU. */
    int users_fd;  /* The kernel module's use count, which rises as a program opens a GPU. */
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool stopping;

    /* The thread's. */
    int64_t since_ns; /* When the GPU was last seen in use, or began to rest. */
    int64_t patience_ns;
    uint64_t fewest_users; /* In this rest. */
};

static bool can_suspend(const struct nvml_rest *rest)
{
    char text[1024];
    const char *status = file_reread_text(rest->policy_fd, text, sizeof(text))
                             ? NULL
                             : text_after(text, "Runtime D3 status:");

    return status && text_after(status + strspn(status, " \t"), "Enabled");
}

static uint64_t count_users(const struct nvml_rest *rest)
{
    char text[32];
    uint64_t users;

    return !file_reread_text(rest->users_fd, text, sizeof(text)) && text_to_u64(text, 10, &users)
               ? users
               : 0;
}

/* A display or a CUDA context keeps a GPU awake whatever we do. An idle X server does not. */
static bool is_idle(struct nvml_gpu *gpu)
{
    union nvml_output output;
    unsigned no_room = 0;

    return !nvml_gpu_get(gpu, CALL_UTILIZATION, 0, &output) && output.utilization.gpu == 0 &&
           (nvml_gpu_get(gpu, CALL_DISPLAY_ACTIVE, 0, &output) || output.u32[0] == 0) &&
           !nvml_get_list(&gpu->session->api, gpu->handle, CALL_COMPUTE_PROCESSES_V2, &no_room,
                          NULL);
}

/* Only this thread stops the session, so its own calls need not enter it. */
static void look_while_awake(struct nvml_rest *rest, int64_t now)
{
    struct nvml_gpu *gpu = rest->gpu;
    bool is_alone = !gpu->next;

    if (!is_alone || !gpu->attached || nvml_gpu_is_asleep(gpu) || !can_suspend(rest) ||
        !is_idle(gpu)) {
        rest->since_ns = now;
    } else if (now - rest->since_ns >= rest->patience_ns && nvml_session_rest(gpu->session)) {
        rest->since_ns = now;
        rest->fewest_users = count_users(rest);
    }
}

static void look_while_resting(struct nvml_rest *rest, int64_t now)
{
    struct nvml_gpu *gpu = rest->gpu;
    uint64_t users = count_users(rest);

    rest->fewest_users = MIN(rest->fewest_users, users);
    if (pci_power_read(&gpu->power) == GPUGAUGE_E_ASLEEP)
        rest->patience_ns = IDLE_BEFORE_REST;
    else if (now - rest->since_ns >= LONGEST_REST) /* Another holds it, so try less often. */
        rest->patience_ns = MIN(4 * rest->patience_ns, MOST_IDLE_BEFORE_REST);
    else if (users == rest->fewest_users)
        return;
    rest->since_ns = now;
    gpu->resting = false;
}

static bool pause_for(struct nvml_rest *rest, int64_t duration)
{
    int64_t until = gpugauge_now() + duration;

    pthread_mutex_lock(&rest->lock);
    while (!rest->stopping && condition_wait_until(&rest->stopped, &rest->lock, until))
        continue;

    bool goes_on = !rest->stopping;

    pthread_mutex_unlock(&rest->lock);
    return goes_on;
}

static void *keep_watch(void *argument)
{
    struct nvml_rest *rest = argument;

    pthread_setname_np(pthread_self(), "gpugauge-rest");
    while (pause_for(rest, rest->gpu->resting ? LOOK_WHILE_RESTING : LOOK_WHILE_AWAKE))
        (rest->gpu->resting ? look_while_resting : look_while_awake)(rest, gpugauge_now());
    return NULL;
}

static void rest_free(struct nvml_rest *rest)
{
    file_close(&rest->policy_fd);
    file_close(&rest->users_fd);
    pthread_cond_destroy(&rest->stopped);
    pthread_mutex_destroy(&rest->lock);
    free(rest);
}

static bool kernel_may_suspend(int root, const char *address)
{
    char control[16];
    int fd;
    bool is_auto = !pci_open(root, address, "power/control", &fd) &&
                   !file_reread_text(fd, control, sizeof(control)) && strcmp(control, "auto") == 0;

    file_close(&fd);
    return is_auto;
}

int nvml_rest_start(struct nvml_gpu *gpu, struct nvml_rest **out)
{
    int root = gpu->session->machine->root;
    char policy[64];

    if (!kernel_may_suspend(root, gpu->device->pci))
        return GPUGAUGE_OK;

    struct nvml_rest *rest = malloc(sizeof(*rest));

    if (!rest)
        return fail_no_memory();
    *rest = (struct nvml_rest){ .gpu = gpu,
                                .since_ns = gpugauge_now(),
                                .patience_ns = IDLE_BEFORE_REST };
    pthread_mutex_init(&rest->lock, NULL);
    condition_init(&rest->stopped);
    text_format(policy, sizeof(policy), "proc/driver/nvidia/gpus/%s/power", gpu->device->pci);
    file_open(root, "sys/module/nvidia/refcnt", &rest->users_fd);

    bool has_policy = !file_open(root, policy, &rest->policy_fd);
    int status = has_policy ? thread_start(&rest->thread, keep_watch, rest) : GPUGAUGE_OK;

    if (has_policy && !status)
        *out = rest;
    else
        rest_free(rest);
    return status;
}

void nvml_rest_stop(struct nvml_rest *rest)
{
    if (!rest)
        return;
    pthread_mutex_lock(&rest->lock);
    rest->stopping = true;
    pthread_cond_signal(&rest->stopped);
    pthread_mutex_unlock(&rest->lock);
    pthread_join(rest->thread, NULL);
    rest_free(rest);
}

#include "drivers/nvml/session.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "drivers/nvml/rest.h"
#include "os/clock.h"
#include "os/error.h"
#include "os/task.h"
#include "os/text.h"

#define PATIENCE_AT_CLOSE (500 * MILLISECOND)

enum { MOST_LIBRARY_FILES = 8 };

int nvml_session_open(const struct nvml_vendor *vendor, const struct machine *machine, void **state)
{
    struct nvml_session *session = calloc(1, sizeof(*session));

    if (!session)
        return fail_no_memory();
    session->references = 1;
    session->vendor = vendor;
    session->machine = machine;
    pthread_rwlock_init(&session->use_lock, NULL);
    pthread_mutex_init(&session->start_lock, NULL);
    pthread_mutex_init(&session->identity_lock, NULL);
    *state = session;
    return GPUGAUGE_OK;
}

/* With no call under way. NVML counts its users, so the host program's own use goes on. */
static void shut_down(struct nvml_session *session)
{
    FOR_EACH_GPU(gpu, session->gpus)
    {
        nvml_gpu_detach(gpu);
    }
    if (session->is_initialized)
        session->api.shutdown();
    session->is_initialized = false;
}

bool nvml_session_has_sleeper(const struct nvml_session *session)
{
    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (nvml_gpu_is_asleep(gpu))
            return true;
    }
    return false;
}

bool nvml_session_rest(struct nvml_session *session)
{
    if (pthread_rwlock_trywrlock(&session->use_lock) != 0)
        return false;

    bool may_rest = !session->pinned;

    if (may_rest) {
        session->gpus->resting = true;
        shut_down(session);
    }
    pthread_rwlock_unlock(&session->use_lock);
    return may_rest;
}

void nvml_session_release(struct nvml_session *session)
{
    if (--session->references > 0)
        return;
    nvml_rest_stop(session->rest);
    shut_down(session);
    nvml_gpus_free(session->gpus);
    pthread_rwlock_destroy(&session->use_lock);
    pthread_mutex_destroy(&session->start_lock);
    pthread_mutex_destroy(&session->identity_lock);
    free(session);
}

static int release_on_task(void *session)
{
    nvml_session_release(session);
    return GPUGAUGE_OK;
}

void nvml_session_close(void *state)
{
    struct nvml_session *session = state;
    struct task *task;

    if (!session->library || task_start(release_on_task, session, &task)) {
        nvml_session_release(session);
        return;
    }
    task_wait(task, gpugauge_now() + PATIENCE_AT_CLOSE);
    task_abandon(task, NULL);
}

static bool has_kernel_driver(const struct nvml_session *session)
{
    char path[64];

    text_format(path, sizeof(path), "sys/bus/pci/drivers/%s", session->vendor->name);
    return faccessat(session->machine->root, path, F_OK, 0) == 0;
}

/*
 * Where the host program has the other vendor's library, this one's calls to itself would land
 * there. The remedy is fatal under AddressSanitizer, so it is kept for when both are really here.
 */
static int choose_flags(const struct nvml_session *session, bool expected)
{
    return expected && dlsym(RTLD_DEFAULT, session->vendor->rival_symbol) ? RTLD_DEEPBIND : 0;
}

static int find_library(struct nvml_session *session, bool has_driver)
{
    const struct nvml_vendor *vendor = session->vendor;
    const char *home = vendor->home_variable ? environment_get(vendor->home_variable) : NULL;
    const char *files[MOST_LIBRARY_FILES + 1] = { 0 };
    char at_home[2][PATH_MAX];
    size_t count = 0;

    for (; home && count < ARRAY_LEN(at_home); count++) {
        text_format(at_home[count], PATH_MAX, "%s/%s/lib%s.so", home, count ? "lib" : "lib64",
                    vendor->library_name);
        files[count] = at_home[count];
    }
    for (const char *const *file = vendor->files; *file && count < MOST_LIBRARY_FILES; file++)
        files[count++] = *file;

    struct library_search search = {
        .variable = vendor->variable,
        .candidates = files,
        .proof = "nvmlShutdown",
        .extra_flags = choose_flags(session, has_driver || environment_get(vendor->variable)),
    };

    return machine_load_library(session->machine, &search, &session->library);
}

int nvml_session_load(struct nvml_session *session)
{
    const struct nvml_vendor *vendor = session->vendor;

    if (session->library)
        return GPUGAUGE_OK;

    bool has_driver = has_kernel_driver(session);
    int status = find_library(session, has_driver);

    if (!status)
        nvml_api_resolve(&session->api, session->library, vendor->id);
    if (status != GPUGAUGE_E_NOT_FOUND)
        return status;
    if (!has_driver)
        return fail(status, "the %s kernel driver is not loaded, and %s", vendor->name,
                    gpugauge_error_message());
    return fail(GPUGAUGE_E_INVALID,
                "the %s kernel driver is loaded, but %s. It comes with %s's driver, and a "
                "container gets it when it is given a GPU",
                vendor->name, gpugauge_error_message(), vendor->title);
}

static void read_version(int (*get)(char *, unsigned), char version[NVML_TEXT_SIZE])
{
    if (NVML_TRY(get, version, NVML_TEXT_SIZE - 1))
        version[0] = '\0';
}

static void read_versions(struct nvml_session *session)
{
    const char *next = session->driver_version;
    uint64_t parts[3] = { 0 };

    read_version(session->api.get_library_version, session->library_version);
    read_version(session->api.get_driver_version, session->driver_version);
    for (size_t i = 0; i < ARRAY_LEN(parts) && text_scan_u64(&next, 10, &parts[i]); i++)
        next += *next == '.';
    session->driver_number = NVML_DRIVER(parts[0], parts[1], parts[2]);
}

static int start(struct nvml_session *session)
{
    const struct nvml_api *api = &session->api;
    int result = NV_ERROR_FUNCTION_NOT_FOUND;

    if (session->attach_none && api->init_with_flags)
        result = api->init_with_flags(NV_INIT_FLAG_NO_ATTACH);
    else if (api->init)
        result = api->init();
    session->is_initialized = !result;
    if (!result && !session->started) {
        read_versions(session);
        session->started = true;
    }
    return result;
}

int nvml_session_start(struct nvml_session *session)
{
    pthread_mutex_lock(&session->start_lock);

    int result = session->is_initialized ? NV_SUCCESS : start(session);

    pthread_mutex_unlock(&session->start_lock);
    return result;
}

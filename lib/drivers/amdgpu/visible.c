#include "drivers/amdgpu/visible.h"

#include <stdlib.h>
#include <string.h>

#include "os/error.h"
#include "os/machine.h"
#include "os/text.h"

enum { SHORTEST_UUID_PREFIX = 5 };

/* An index or a start of a UUID. NULL if it names no device, or with `strict` several. */
static struct gpugauge_device *find(const struct device_list *devices, const char *token,
                                    bool strict)
{
    struct gpugauge_device *match = NULL;
    size_t length = strlen(token);
    uint64_t index;

    if (text_to_u64(token, 10, &index))
        return index < devices->count ? devices->items[index] : NULL;
    for (size_t i = 0; length >= SHORTEST_UUID_PREFIX && i < devices->count; i++) {
        if (!text_starts_like(devices->items[i]->uuid, token, length))
            continue;
        if (match)
            return strict ? NULL : match;
        match = devices->items[i];
    }
    return match;
}

/* Both runtimes stop at the first bad token. ROCr is strict: to it a repeat is bad too. */
static int narrow(struct device_list *devices, const char *tokens, bool strict)
{
    struct device_list chosen = { 0 };
    char *copy = strdup(tokens);
    char *rest = copy;
    int status = copy ? GPUGAUGE_OK : fail_no_memory();

    for (char *token; !status && (token = strsep(&rest, ","));) {
        struct gpugauge_device *device = find(devices, text_trim(token), strict);

        if (!device || (strict && device_list_has(&chosen, device)))
            break;
        status = device_list_add(&chosen, device);
    }
    free(copy);
    device_list_clear(devices);
    *devices = chosen;
    return status;
}

int amd_apply_visibility(struct device_list *devices)
{
    const char *rocr = secure_getenv("ROCR_VISIBLE_DEVICES"); /* Empty, it hides them all. */
    const char *hip = environment_get("HIP_VISIBLE_DEVICES");
    int status = rocr ? narrow(devices, rocr, true) : GPUGAUGE_OK;

    if (!hip)
        hip = environment_get("CUDA_VISIBLE_DEVICES");
    return status || !hip ? status : narrow(devices, hip, false);
}

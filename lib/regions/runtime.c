#include "regions/runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#include "os/text.h"
#include "sampling/context.h"

#define ROW(member, symbol) { #symbol, offsetof(struct runtime_calls, member) },

static const struct library_symbol cuda_symbols[] = { CUDA_SYMBOLS(ROW) };
static const struct library_symbol hip_symbols[] = { HIP_SYMBOLS(ROW) };

static const struct description {
    const char *name;
    const char *file; /* How its name starts: frameworks bundle copies under names of their own. */
    const char *variable;
    const struct library_symbol *symbols;
    size_t symbol_count;
} descriptions[RUNTIME_COUNT] = {
    [GPUGAUGE_RUNTIME_CUDA] = { "CUDA", "libcuda.so", "GPUGAUGE_CUDA_LIBRARY", cuda_symbols,
                                ARRAY_LEN(cuda_symbols) },
    [GPUGAUGE_RUNTIME_HIP] = { "HIP", "libamdhip64", "GPUGAUGE_HIP_LIBRARY", hip_symbols,
                               ARRAY_LEN(hip_symbols) },
};

struct search {
    const char *file;
    unsigned copies;
    char path[PATH_MAX];
};

static int consider_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    if (text_after(basename(object->dlpi_name), search->file) && search->copies++ == 0)
        text_copy(search->path, sizeof(search->path), object->dlpi_name);
    return 0;
}

/* The handle is never closed, so that the library stays for as long as we might call it. */
static int find_library(const struct description *description, void **library)
{
    const char *named = environment_get(description->variable);
    struct search search = { .file = description->file };

    if (!named)
        dl_iterate_phdr(consider_object, &search);
    if (search.copies > 1) /* An event means nothing to a copy that did not make it. */
        return fail(GPUGAUGE_E_ARGUMENT, "this process has %u copies of %s; name yours in %s",
                    search.copies, description->name, description->variable);
    if ((named || search.copies == 1) &&
        (*library = dlopen(named ? named : search.path, RTLD_LAZY | RTLD_NOLOAD)))
        return GPUGAUGE_OK;
    return fail(GPUGAUGE_E_NOT_FOUND, "this process has not loaded %s; make a %s call first",
                named ? named : description->file, description->name);
}

int runtime_attach(enum gpugauge_runtime which, struct runtime *runtime)
{
    const struct description *description = &descriptions[which];
    struct runtime_calls calls = { 0 };
    void *library;
    int status = find_library(description, &library);

    if (status)
        return status;
    library_resolve(library, description->symbols, description->symbol_count, &calls);
    for (size_t i = 0; i < description->symbol_count; i++) {
        void *address;

        memcpy(&address, (char *)&calls + description->symbols[i].offset, sizeof(address));
        if (!address)
            return fail(GPUGAUGE_E_UNSUPPORTED, "this %s is too old: it has no %s",
                        description->name, description->symbols[i].name);
    }
    *runtime = (struct runtime){ description->name, calls };
    return GPUGAUGE_OK;
}

int runtime_check(const struct runtime *runtime, runtime_result result, const char *action)
{
    if (!result)
        return GPUGAUGE_OK;
    error_set("%s cannot %s: error %d", runtime->name, action, result);
    switch (result) {
    case RUNTIME_NOT_INITIALIZED:
    case RUNTIME_INVALID_CONTEXT:
        return fail(GPUGAUGE_E_ARGUMENT, "%s; have this thread use the GPU first",
                    gpugauge_error_message());
    case RUNTIME_INVALID_DEVICE:
        return fail(GPUGAUGE_E_NOT_FOUND, "%s; it has no such device", gpugauge_error_message());
    case RUNTIME_CAPTURED_EVENT:
        return fail(GPUGAUGE_E_INVALID, "%s; it was recorded into a graph",
                    gpugauge_error_message());
    default:
        return GPUGAUGE_E_INVALID;
    }
}

/* CUDA's UUID is the only thing that tells a MIG instance from its GPU. */
static const struct gpugauge_device *find_by_uuid(const runtime_uuid *uuid,
                                                  const struct device_list *devices)
{
    char text[sizeof("-00000000-0000-0000-0000-000000000000")] = "";

    for (size_t i = 0; i < sizeof(uuid->bytes); i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;

        text_append(text, sizeof(text), "%s%02x", starts_group ? "-" : "",
                    (unsigned char)uuid->bytes[i]);
    }
    for (size_t i = 0; i < devices->count; i++) {
        const char *after_kind = strchr(devices->items[i]->uuid, '-');

        if (after_kind && text_is_like(after_kind, text))
            return devices->items[i];
    }
    return NULL;
}

static const struct gpugauge_device *find_by_address(struct pci_address address,
                                                     const struct device_list *devices)
{
    char text[PCI_TEXT_SIZE];

    pci_format(address, text);
    for (size_t i = 0; i < devices->count; i++) {
        const struct gpugauge_device *device = devices->items[i];

        if (device->kind == GPUGAUGE_DEVICE_GPU && strcmp(device->pci, text) == 0)
            return device;
    }
    return NULL;
}

/* HIP puts a partition's number where the PCI function belongs. */
static const struct gpugauge_device *find_by_hip_address(struct pci_address address,
                                                         const struct device_list *devices)
{
    const struct gpugauge_device *gpu = find_by_address(address, devices);
    unsigned partition = gpu ? 0 : address.function;

    address.function = 0;
    if (!gpu)
        gpu = find_by_address(address, devices);
    for (size_t i = 0; gpu && i < devices->count; i++) {
        if (devices->items[i]->parent == gpu && devices->items[i]->partition_index == partition)
            return devices->items[i];
    }
    return gpu;
}

int runtime_identify(const struct runtime *runtime, int device, const struct device_list *devices,
                     const struct gpugauge_device **out)
{
    const struct runtime_calls *calls = &runtime->calls;
    const struct gpugauge_device *found = NULL;
    char text[PCI_TEXT_SIZE + 1] = "";
    struct pci_address address;
    runtime_uuid uuid;
    int status = runtime_check(runtime, calls->device_get_pci(text, PCI_TEXT_SIZE, device),
                               "give the GPU's address");

    if (!status && calls->device_get_uuid)
        status =
            runtime_check(runtime, calls->device_get_uuid(&uuid, device), "give the GPU's UUID");
    if (status)
        return status;
    if (calls->device_get_uuid)
        found = find_by_uuid(&uuid, devices);
    if (!found && pci_parse(text, &address))
        found = calls->device_get_uuid ? find_by_address(address, devices)
                                       : find_by_hip_address(address, devices);
    if (!found)
        return fail(GPUGAUGE_E_NOT_FOUND, "%s device %d, at %s, is not among the devices measured",
                    runtime->name, device, text);
    *out = found;
    return GPUGAUGE_OK;
}

int gpugauge_context_find_ordinal(struct gpugauge_context *context, enum gpugauge_runtime runtime,
                                  int ordinal, const struct gpugauge_device **out)
{
    struct device_list devices = { 0 };
    struct runtime loaded = { 0 };
    int device = ordinal;
    int status = runtime_check_known(runtime);

    if (!status)
        status = context_list_devices(context, &devices);
    if (!status)
        status = runtime_attach(runtime, &loaded);
    if (!status && loaded.calls.device_get)
        status = runtime_check(&loaded, loaded.calls.device_get(&device, ordinal), "find the GPU");
    if (!status)
        status = runtime_identify(&loaded, device, &devices, out);
    device_list_clear(&devices);
    return status;
}

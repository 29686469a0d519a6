#include "drivers/nvml/cuda_order.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/task.h"

/* NVML has started the GPUs by now, so CUDA needs a second or two. */
#define PATIENCE (10 * SECOND)

struct inquiry {
    int (*init)(unsigned flags);
    int (*get_device)(int *device, int ordinal);
    int (*get_address)(char *text, int size, int device);
    bool may_start;
    struct cuda_order order;
};

static const struct library_symbol symbols[] = {
    { "cuInit", offsetof(struct inquiry, init) },
    { "cuDeviceGet", offsetof(struct inquiry, get_device) },
    { "cuDeviceGetPCIBusId", offsetof(struct inquiry, get_address) },
};

static int ask(void *argument)
{
    struct inquiry *inquiry = argument;
    struct cuda_order *order = &inquiry->order;
    char text[32] = "";
    int device;

    if (inquiry->may_start && inquiry->init(0))
        return GPUGAUGE_OK;
    while (order->count < CUDA_MOST_GPUS && !inquiry->get_device(&device, (int)order->count)) {
        if (inquiry->get_address(text, sizeof(text) - 1, device) ||
            !pci_normalize(text, order->addresses[order->count++])) {
            order->count = 0;
            break;
        }
    }
    return GPUGAUGE_OK;
}

int cuda_order_read(const struct machine *machine, bool may_start, struct cuda_order *order)
{
    const struct library_search search = {
        .variable = "GPUGAUGE_CUDA_LIBRARY",
        .candidates = (const char *const[]){ "libcuda.so.1", NULL },
        .proof = symbols[0].name,
        .extra_flags = may_start ? 0 : RTLD_NOLOAD,
    };
    struct task *task = NULL;
    void *library;

    order->count = 0;

    int status = machine_load_library(machine, &search, &library);

    if (status)
        return status == GPUGAUGE_E_SYSTEM ? status : GPUGAUGE_OK;

    struct inquiry *inquiry = calloc(1, sizeof(*inquiry));

    if (!inquiry)
        return fail_no_memory();
    inquiry->may_start = may_start;
    library_resolve(library, symbols, ARRAY_LEN(symbols), inquiry);
    if (inquiry->get_device && inquiry->get_address)
        status = task_start(ask, inquiry, &task);
    if (task && task_wait(task, gpugauge_now() + PATIENCE))
        *order = inquiry->order;
    if (task)
        task_abandon(task, free);
    else
        free(inquiry);
    return status;
}

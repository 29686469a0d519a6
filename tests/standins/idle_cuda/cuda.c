/* A libcuda that accepts the work of tests/gpu/check and does none of it. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_INITIALIZED = 3, INVALID_DEVICE = 101 };

/* The one that IDLE_CUDA_FAILS names gives an error. */
static int answer(const char *name)
{
    const char *failing = getenv("IDLE_CUDA_FAILS");

    return failing && strcmp(failing, name) == 0 ? 999 : 0;
}

#define ACCEPTS(name)         \
    int name(void)            \
    {                         \
        return answer(#name); \
    }

ACCEPTS(cuDevicePrimaryCtxRetain)
ACCEPTS(cuCtxSetCurrent)
ACCEPTS(cuModuleGetFunction)
ACCEPTS(cuMemAlloc_v2)
ACCEPTS(cuMemsetD32_v2)
ACCEPTS(cuLaunchKernel)
ACCEPTS(cuEventCreate)
ACCEPTS(cuEventRecord)
ACCEPTS(cuEventQuery)
ACCEPTS(cuStreamCreate)
ACCEPTS(cuStreamBeginCapture_v2)
ACCEPTS(cuStreamEndCapture)
ACCEPTS(cuThreadExchangeStreamCaptureMode)

static bool initialized;

int cuInit(void)
{
    initialized = !answer(__func__);
    return answer(__func__);
}

/* It has one GPU. */
int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    if (!initialized)
        return NOT_INITIALIZED;
    return ordinal > 0 ? INVALID_DEVICE : answer(__func__);
}

int cuDeviceGetPCIBusId(char *address, int size)
{
    const char *named = getenv("IDLE_CUDA_ADDRESS");

    snprintf(address, (size_t)size, "%s", named ? named : "0000:18:00.0");
    return answer(__func__);
}

int cuModuleLoadData(void **module, const char *image)
{
    *module = NULL;
    return strstr(image, ".entry gemm(") ? answer(__func__) : 200;
}

int cuCtxSynchronize(void)
{
    usleep(2000);
    return answer(__func__);
}

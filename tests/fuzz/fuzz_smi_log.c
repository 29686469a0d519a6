/* A log of nvidia-smi's, from its bytes to the report, the page or the trace. */
#include "fuzz.h"
#include "os/clock.h"
#include "recording/job.h"

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    fuzz_use_utf8();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = "log.csv";

    fuzz_write(path, bytes, size);
    check_job(&(struct job_request){ &path, 1, .to_ns = NEVER }, size);
    return 0;
}

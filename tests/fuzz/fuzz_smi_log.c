/* A log of nvidia-smi's, from its bytes to the printed report. */
#include "fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    fuzz_use_utf8();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_write("log.csv", bytes, size);
    check_job("log.csv");
    return 0;
}

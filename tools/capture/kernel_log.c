/* The GPUs' entries in the kernel's log, without the names that their lines can hold. */
#include "drivers/kernel_log.h"

#include <string.h>

#include "capture/capture.h"
#include "output/memory.h"

void capture_kernel_log(struct capture *capture)
{
    struct kernel_log log;
    struct log_entry entry;
    char line[LOG_LINE_SIZE];
    char *text = NULL;
    size_t size = 0;
    size_t capacity = 0;

    if (kernel_log_open(&log, capture->context->machine.root))
        return;
    while (kernel_log_next(&log, &entry) == GPUGAUGE_OK) {
        size_t length = strlen(log_entry_format(&entry, line));

        must_succeed(ARRAY_RESERVE(text, capacity, size + length));
        memcpy(text + size, line, length);
        size += length;
    }
    bundle_add(&capture->bundle, "dev/kmsg", MODE_FILE, text ? text : "", size);
    free(text);
    kernel_log_close(&log);
}

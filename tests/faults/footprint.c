#include "footprint.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>

#include "os/file.h"

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t count_heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();

    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static size_t count_entries(const char *folder)
{
    struct listing listing;

    if (listing_read(AT_FDCWD, folder, &listing))
        abort();

    size_t count = listing.count;

    listing_free(&listing);
    return count;
}

struct footprint footprint_take(void)
{
    return (struct footprint){ count_heap_bytes(), count_entries("/proc/self/fd"),
                               count_entries("/proc/self/task") };
}

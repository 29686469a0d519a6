#include "drivers/amdgpu/dpm.h"

#include <string.h>

#include "os/text.h"

/*
 * "1: 1637Mhz *" or "1: 16.0GT/s, x16 1143Mhz *". The live clock may have a line that is no level:
 * "S: 94Mhz *" in deep sleep, and "F: 1637Mhz *" where it is fine-grained.
 */
static bool parse_level(const char *line, const char *end, struct dpm_level *level)
{
    const char *next = memchr(line, ':', (size_t)(end - line));
    const char *width;
    uint64_t whole;
    uint64_t tenths;
    uint64_t lanes;

    if (!next)
        return false;
    next += 1 + strspn(next + 1, " ");
    if (!text_scan_u64(&next, 10, &whole))
        return false;
    if (*next == 'M' || *next == 'm') {
        *level = (struct dpm_level){ .rate = (double)whole * 1e6 };
        return true;
    }
    if (*next++ != '.' || !text_scan_u64(&next, 10, &tenths) ||
        !(width = text_after(next, "GT/s, x")) || !text_scan_u64(&width, 10, &lanes))
        return false;
    *level = (struct dpm_level){ ((double)whole * 10 + (double)tenths) * 1e8, (double)lanes };
    return true;
}

bool dpm_parse(const char *text, struct dpm_levels *levels)
{
    struct dpm_level level;
    unsigned count = 0;

    *levels = (struct dpm_levels){ 0 };
    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = strchrnul(text, '\n');
        if (!parse_level(text, end, &level))
            continue;

        bool is_starred = memchr(text, '*', (size_t)(end - text)) != NULL;

        if (is_starred) {
            levels->current = level;
            levels->has_current = true;
        }
        if (is_starred && (*text == 'S' || *text == 'F'))
            continue;
        /* The first and last are the limits. One between may be the live clock, and lie beyond. */
        if (++count == 2)
            levels->lowest = levels->highest;
        levels->highest = level;
    }
    return count > 0 || levels->has_current;
}

#include "fuzz.h"

#include <fcntl.h>
#include <locale.h>
#include <sanitizer/asan_interface.h>
#include <unistd.h>

#include "os/error.h"
#include "os/file.h"

/* An input frees little, and a smaller quarantine stays in the processor's cache. */
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=16:malloc_context_size=12";
}

/* Standard error is closed to the parsers' warnings, so this goes where sanitizers report. */
void fuzz_fail(const char *file, int line, const char *condition)
{
    char text[2 * ERROR_MESSAGE_SIZE];

    text_format(text, sizeof(text), "%s:%d: does not hold: %s (latest error: %s)", file, line,
                condition, gpugauge_error_message());
    __sanitizer_report_error_summary(text);
    abort();
}

void fuzz_use_utf8(void)
{
    require(setlocale(LC_CTYPE, "C.UTF-8"));
}

char *fuzz_copy(const void *bytes, size_t size)
{
    return memcpy(must(calloc(size + 1, 1)), bytes, size);
}

/* In place, since drivers keep their files open. */
void fuzz_write(const char *path, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    require(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    close(fd);
}

char *fuzz_read(const char *path, size_t *size)
{
    char *content;

    require_ok(file_read_all(AT_FDCWD, path, SIZE_MAX, &content, size));
    return content;
}

int fuzz_dispatch(const struct fuzz_part *parts, const uint8_t *bytes, size_t size)
{
    for (; size > 0 && parts->run; parts++) {
        if (parts->letter != (char)bytes[0])
            continue;

        char *text = fuzz_copy(bytes + 1, size - 1);

        forget_error();
        parts->run(text, size - 1);
        free(text);
    }
    return 0;
}

void forget_error(void)
{
    error_set("%s", "");
}

bool succeeded(int status)
{
    require(!status || *gpugauge_error_message());
    return !status;
}

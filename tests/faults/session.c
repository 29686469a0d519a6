/*
 * faulty_session STEP...: open a context, take the steps, and close it.
 *
 * What fails is reported and tried once more. Lines have tabs between their fields.
 */
#include "session.h"

#include <err.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/error.h"
#include "os/text.h"

ssize_t __real_readlink(const char *path, char *buffer, size_t size);

/* But for the scripts that the stand-ins keep open. */
static int count_descriptors(void)
{
    int count = 0;

    for (int fd = 0; fd < 256; fd++) {
        char link[32];
        char path[PATH_MAX] = "";

        text_format(link, sizeof(link), "/proc/self/fd/%d", fd);
        count += __real_readlink(link, path, sizeof(path) - 1) > 0 && !strstr(path, ".txt");
    }
    return count;
}

static bool failed(const char *step, int status)
{
    const char *message = gpugauge_error_message();

    if (status)
        printf("failed\t%s\t%s\t%.*s\n", step, gpugauge_status_name(status),
               (int)strcspn(message, "\n"), message);
    error_set("%s", "");
    return status != GPUGAUGE_OK;
}

static void take_step(struct gpugauge_context *context, const char *name)
{
    const struct step *step = steps;

    while (step->name && strcmp(step->name, name) != 0)
        step++;
    if (!step->name)
        errx(2, "there is no step '%s'", name);
    if (failed(name, step->run(context)))
        failed(name, step->run(context));
}

int main(int argc, char **argv)
{
    struct gpugauge_context *context = NULL;
    int descriptors = count_descriptors();

    setlocale(LC_ALL, "");
    printf("fact\tdecimal point\t%s\n", localeconv()->decimal_point);
    if (failed("open", gpugauge_context_open(NULL, &context)))
        failed("open", gpugauge_context_open(NULL, &context));
    for (int i = 1; context && i < argc; i++)
        take_step(context, argv[i]);
    gpugauge_context_close(context);

    /* On a busy machine a thread may be abandoned, and then it is the one that cleans up. */
    for (int64_t give_up = gpugauge_now() + 10 * SECOND; count_descriptors() > descriptors;) {
        if (gpugauge_now() > give_up)
            errx(1, "a descriptor is left open");
        clock_sleep_until(gpugauge_now() + 10 * MILLISECOND);
    }
    return 0;
}

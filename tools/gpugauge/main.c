/* Picks the command. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/session.h"
#include "gpugauge/commands.h"
#include "os/error.h"
#include "os/text.h"

/* These are programs of their own, gpugauge-NAME, so that the rest start without their libraries.
 */
static const struct command serve_program = { .name = "serve",
                                              .summary = "Export metrics to Prometheus" };
static const struct command capture_program = {
    .name = "capture", .summary = "Save this machine for a bug report or a test"
};

static const struct command *const commands[] = {
    &status_command, &watch_command,   &top_command,     &run_command,    &mark_command,
    &report_command, &ps_command,      &links_command,   &health_command, &clocks_command,
    &serve_program,  &metrics_command, &capture_program,
};

static int print_help(void)
{
    puts("Usage: gpugauge [COMMAND] [OPTION...]\n"
         "Tells you what your GPUs did, and whether you can trust the number.\n\n"
         "Commands:");
    for (size_t i = 0; i < ARRAY_LEN(commands); i++)
        printf("  %-8s  %s\n", commands[i]->name, commands[i]->summary);
    puts("\nOptions:\n"
         "  -h, --help     Print this. After a command, its options and examples\n"
         "  -V, --version  Print the version\n\n"
         "Examples:\n"
         "  gpugauge\n"
         "  gpugauge run -- python train.py\n"
         "  gpugauge top --simulate");
    return command_finish(EXIT_SUCCESS);
}

static int print_version(void)
{
    printf("gpugauge %s\n", gpugauge_version());
    return command_finish(EXIT_SUCCESS);
}

static const struct command *find_command(const char *name)
{
    struct suggestion nearest = { .word = name };

    for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        suggestion_consider(&nearest, commands[i]->name);
    }
    if (nearest.best)
        error_set("no command '%s'; did you mean '%s'?", name, nearest.best);
    else
        error_set("no command '%s'; 'gpugauge --help' lists them", name);
    return NULL;
}

static int run_program(const struct command *command, char **argv)
{
    char self[PATH_MAX];
    char path[PATH_MAX];

    if (!realpath("/proc/self/exe", self))
        err(EXIT_FAILURE, "cannot find this program's folder");
    *strrchr(self, '/') = '\0';
    text_format(path, sizeof(path), "%s/gpugauge-%s", self, command->name);
    execv(path, argv);
    err(EXIT_FAILURE, "cannot run %s", path);
}

/* Shared options may stand before the command. Returns 0 if there is no command. */
static int find_command_word(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (argv[i][0] != '-')
            return i;
        i += command_option_takes_value(argv[i]);
    }
    return 0;
}

static bool is_either(const char *text, const char *one, const char *other)
{
    return strcmp(text, one) == 0 || strcmp(text, other) == 0;
}

int main(int argc, char **argv)
{
    const struct command *command = &status_command;
    char help[] = "--help";

    if (argc > 2 && strcmp(argv[1], "help") == 0) {
        argv[1] = argv[2];
        argv[2] = help;
    }

    int word = find_command_word(argc, argv);

    if (argc > 1 && (is_either(argv[1], "-h", "--help") || is_either(argv[1], "-?", "help")))
        return print_help();
    if (argc > 1 && is_either(argv[1], "-V", "--version"))
        return print_version();
    if (word) {
        if (!(command = find_command(argv[word]))) {
            command_fail();
            return EXIT_USAGE;
        }
        memmove(&argv[word], &argv[word + 1], (size_t)(argc-- - word) * sizeof(*argv));
    }
    session_replay_opener = replay_open;
    return command->run ? command_main(command, argc, argv) : run_program(command, argv);
}

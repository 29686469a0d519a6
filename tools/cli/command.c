#include "cli/command.h"

#include <err.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "os/clock.h"
#include "os/text.h"
#include "output/clean.h"
#include "recording/choice.h"
#include "recording/file_name.h"
#include "sampling/selection.h"

struct shared_options shared;

enum {
    KEY_SIMULATE = 0x1000,
    KEY_ROOT,
    KEY_FORMAT,
    KEY_JSON,
    KEY_REPLAY,
    KEY_RECORD,
    KEY_OVERWRITE,
    KEY_USAGE
};

static const struct {
    unsigned group;
    struct argp_option option;
} shared_table[] = {
    { TAKES_DEVICES,
      { "devices", 'd', "LIST", 0,
        "Ids, UUIDs or PCI addresses, with commas; or gpus, partitions, nics, visible, all" } },
    { TAKES_METRICS,
      { "metrics", 'm', "LIST", 0,
        "Names, patterns such as 'clock_*', or DCGM's names or ids; or basic, quick, all" } },
    { TAKES_FORMAT, { "format", KEY_FORMAT, "FORMAT", 0, "table, json or csv" } },
    { TAKES_FORMAT, { "json", KEY_JSON, NULL, 0, "The same as --format json" } },
    { TAKES_SIMULATE, { "simulate", KEY_SIMULATE, NULL, 0, "Use a simulated node" } },
    { TAKES_ROOT,
      { "root", KEY_ROOT, "DIR", 0,
        "Read sys/, proc/ and dev/ under DIR, and load only vendor libraries that are named" } },
    { TAKES_REPLAY,
      { "replay", KEY_REPLAY, "FILE", 0, "Play a recording instead of this machine" } },
    { TAKES_RECORD,
      { "record", KEY_RECORD, "FILE", 0,
        "Keep every sample in an SQLite file. %h, %j and %p are the host, the job and the pid" } },
    { TAKES_RECORD, { "overwrite", KEY_OVERWRITE, NULL, 0, "Replace a file that exists" } },
};

bool command_option_takes_value(const char *argument)
{
    const char *long_name = text_after(argument, "--");

    for (size_t i = 0; i < ARRAY_LEN(shared_table); i++) {
        const struct argp_option *option = &shared_table[i].option;

        if (long_name ? strcmp(long_name, option->name) == 0
                      : argument[1] == option->key && argument[2] == '\0')
            return option->arg != NULL;
    }
    return false;
}

static enum format parse_format(struct argp_state *state, const char *text)
{
    static const char *const names[] = {
        [FORMAT_TABLE] = "table", [FORMAT_JSON] = "json", [FORMAT_CSV] = "csv"
    };

    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (strcasecmp(text, names[i]) == 0)
            return (enum format)i;
    }
    argp_error(state, "--format is table, json or csv, not '%s'", text);
    return FORMAT_TABLE;
}

/* An option that is given again adds to its list. */
static const char *extend(const char *list, const char *more)
{
    char *longer;

    if (!list)
        return more;
    if (asprintf(&longer, "%s,%s", list, more) < 0)
        err(EXIT_FAILURE, NULL);
    return longer;
}

static void check_metrics(const char *list)
{
    int status = selection_parse_metrics(&(struct selection){ 0 }, list);

    if (!status)
        return;
    command_fail();
    exit(status == GPUGAUGE_E_SYSTEM ? EXIT_FAILURE : EXIT_USAGE);
}

static error_t parse_shared(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case 'd':
        shared.devices = extend(shared.devices, text);
        return 0;
    case 'm':
        check_metrics(text);
        shared.metrics = extend(shared.metrics, text);
        return 0;
    case KEY_FORMAT:
        shared.format = parse_format(state, text);
        return 0;
    case KEY_JSON:
        shared.format = FORMAT_JSON;
        return 0;
    case KEY_SIMULATE:
        shared.simulate = true;
        return 0;
    case KEY_ROOT:
        shared.root = text;
        return 0;
    case KEY_REPLAY:
        shared.replay = text;
        return 0;
    case KEY_RECORD:
        shared.record = command_parse_file_name(state, text);
        return 0;
    case KEY_OVERWRITE:
        shared.overwrite = true;
        return 0;
    case ARGP_KEY_END:
        if (shared.replay && (shared.simulate || shared.root || shared.record))
            argp_error(state, "--replay does not go with --simulate, --root or --record");
        if (shared.replay && choice_refuse_visible(shared.devices))
            argp_error(state, "%s", gpugauge_error_message());
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* In place of argp's own, which has no -h. */
static const struct argp_option help_options[] = {
    { "help", 'h', NULL, 0, "Print this help", -1 },
    { NULL, '?', NULL, OPTION_ALIAS | OPTION_HIDDEN },
    { "usage", KEY_USAGE, NULL, 0, "Print a short summary of it" },
    { 0 },
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is argp's. */
static error_t parse_help(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key == 'h' || key == '?')
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
    else if (key == KEY_USAGE)
        argp_state_help(state, stdout, ARGP_HELP_USAGE);
    else
        return ARGP_ERR_UNKNOWN;
    exit(command_finish(EXIT_SUCCESS));
}

static void parse_arguments(const struct command *command, int argc, char **argv)
{
    static char program[32];
    struct argp_option options[ARRAY_LEN(shared_table) + 1] = { 0 };
    const struct argp child = { .options = options, .parser = parse_shared };
    const struct argp help = { .options = help_options, .parser = parse_help };
    const struct argp_child children[] = {
        { .argp = &help },
        { .argp = command->takes ? &child : NULL, .header = "Shared options:" },
        { 0 },
    };
    const struct argp argp = { .options = command->options,
                               .parser = command->parse,
                               .args_doc = command->arguments,
                               .doc = command->help,
                               .children = children };

    for (size_t i = 0, count = 0; i < ARRAY_LEN(shared_table); i++) {
        if (command->takes & shared_table[i].group)
            options[count++] = shared_table[i].option;
    }
    text_format(program, sizeof(program), "gpugauge %s", command->name);
    argv[0] = program;
    argp_err_exit_status = EXIT_USAGE;
    if ((errno = argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, NULL)))
        err(EXIT_FAILURE, "cannot parse the arguments");
}

int command_main(const struct command *command, int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* Output is UTF-8, and its numbers are never localised. */
    parse_arguments(command, argc, argv);
    return command_finish(command->run());
}

int command_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    warn("cannot write the output");
    return status ? status : EXIT_FAILURE;
}

int64_t command_parse_duration(struct argp_state *state, const char *option, const char *text)
{
    static const struct {
        const char *suffix;
        double nanoseconds;
    } units[] = { { "", 1e9 },   { "us", 1e3 },   { "ms", 1e6 },   { "s", 1e9 },
                  { "m", 60e9 }, { "min", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 } };
    const double year = 365 * 86400e9;
    char *suffix;
    double number = strtod(text, &suffix);

    suffix += strspn(suffix, " ");
    for (size_t i = 0; i < ARRAY_LEN(units); i++) {
        double duration = number * units[i].nanoseconds;

        if (strcasecmp(suffix, units[i].suffix) == 0 && duration >= 1 && duration <= year)
            return llrint(duration);
    }
    argp_error(state, "%s takes a time such as 100ms, 2.5s or 1h, up to a year; not '%s'", option,
               text);
    return 0;
}

uint64_t command_parse_count(struct argp_state *state, const char *option, const char *text)
{
    uint64_t count = 0;

    if (!text_to_u64(text, 10, &count) || count == 0)
        argp_error(state, "%s takes a whole number from 1 on, not '%s'", option, text);
    return count;
}

const char *command_parse_file_name(struct argp_state *state, const char *text)
{
    if (file_name_expand(text, (char[PATH_MAX]){ 0 }))
        argp_error(state, "%s", gpugauge_error_message());
    return text;
}

bool command_ignores_hangup(int signal)
{
    struct sigaction present;

    return signal == SIGHUP && sigaction(signal, NULL, &present) == 0 &&
           present.sa_handler == SIG_IGN;
}

int command_fail(void)
{
    char *message = strdupa(gpugauge_error_message());
    const char *prefix = "gpugauge: ";

    for (const char *line; (line = strsep(&message, "\n")); prefix = "") {
        char *clean = clean_text(line, CLEAN_CONTROLS);

        fprintf(stderr, "%s%s\n", prefix, clean);
        free(clean);
    }
    return EXIT_FAILURE;
}

/* What a command is, and the options that commands share. Parsing is argp's. */
#pragma once

#include <argp.h>
#include <gpugauge.h>

#include "output/format.h"

enum { EXIT_USAGE = 2, EXIT_CHECK_FAILED = 3 };

/* The groups of shared options. */
enum {
    TAKES_ROOT = 1 << 0,
    TAKES_SIMULATE = 1 << 1,
    TAKES_DEVICES = 1 << 2,
    TAKES_METRICS = 1 << 3,
    TAKES_FORMAT = 1 << 4,
    TAKES_REPLAY = 1 << 5,
    TAKES_MACHINE = TAKES_ROOT | TAKES_SIMULATE,
    TAKES_ALL = TAKES_MACHINE | TAKES_DEVICES | TAKES_METRICS | TAKES_FORMAT | TAKES_REPLAY,

    TAKES_RECORD = 1 << 6, /* --record and --overwrite */
};

struct command {
    const char *name;
    const char *summary;   /* One line, in the list of commands. */
    const char *arguments; /* For the usage line: "-- CMD...". May be NULL. */
    const char *help;      /* A description, "\v", and examples. */
    unsigned takes;

    /* Its own options and arguments, which come in order. Both may be NULL. */
    const struct argp_option *options;
    argp_parser_t parse;

    int (*run)(void); /* Returns the exit status. */
};

struct shared_options {
    const char *devices; /* NULL unless given, as are the next four. */
    const char *metrics;
    const char *root;
    const char *replay;
    const char *record;
    enum format format;
    bool simulate;
    bool overwrite;
};

extern struct shared_options shared;

/* Parse the arguments, run the command and see that its output arrived. Gives the exit status. */
int command_main(const struct command *command, int argc, char **argv);

/* The exit status: this one, or a failure if standard output has not taken all. */
int command_finish(int status);

/* Whether this is a shared option whose value is the next argument. */
bool command_option_takes_value(const char *argument);

/* "100ms", "2.5s", "5m", "1h", or plain seconds. Anything else, or 0, is a usage error. */
int64_t command_parse_duration(struct argp_state *state, const char *option, const char *text);

/* A whole number from 1 on, or else a usage error. */
uint64_t command_parse_count(struct argp_state *state, const char *option, const char *text);

/* A name that may hold %h and the like. It is returned as it is, or else is a usage error. */
const char *command_parse_file_name(struct argp_state *state, const char *text);

/* Whether this is a hangup that is to be ignored, as under nohup. */
bool command_ignores_hangup(int signal);

/* Print "gpugauge: " and the library's error message. Returns EXIT_FAILURE. */
int command_fail(void);

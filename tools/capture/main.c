#include <string.h>

#include "capture/capture.h"
#include "capture/disguise.h"
#include "capture/tar.h"
#include "cli/command.h"
#include "cli/session.h"
#include "os/clock.h"
#include "os/text.h"
#include "output/clean.h"
#include "output/human.h"
#include "output/memory.h"
#include "output/snapshot_json.h"

static const char *target;
static bool overwrite;

/* What gpugauge made of the machine, for a later run on the capture to be held against. */
static int add_status(struct capture *capture, struct session *session)
{
    const struct gpugauge_snapshot *snapshot;

    if (session_watch(session, "quick", SECOND) || session_sample(session, &snapshot))
        return EXIT_FAILURE;

    json_t *document = json_of_snapshot(session->context, snapshot, gpugauge_now());

    for (size_t i = 0; i < snapshot->span_count; i++)
        string_set_add(&capture->secrets, snapshot->spans[i].device->uuid);
    json_put(document, "host", json_of_text(pseudonyms_get(&capture->names, human_host())));

    char *text = json_to_text(document);

    bundle_add(&capture->bundle, "status.json", MODE_FILE, text, strlen(text));
    free(text);
    gpugauge_watch_close(session->watch);
    session->watch = NULL;
    return EXIT_SUCCESS;
}

/* DCGM has values only for the fields that someone watches, which lasts until we close. */
static int start_profiling(struct session *session)
{
    const struct gpugauge_snapshot *snapshot;
    int status = session_watch(session, "*_active_ratio,sm_*,link*", SESSION_RATE_PERIOD) ||
                 session_sample_rates(session, &snapshot);

    gpugauge_watch_close(session->watch);
    session->watch = NULL;
    return status;
}

static void add_notes(struct capture *capture)
{
    char text[8192];

    text_format(text, sizeof(text), "Captured by gpugauge %s.\n", gpugauge_version());
    for (size_t i = 0; i < capture->notes.count; i++) {
        text_append(text, sizeof(text), "%s\n", capture->notes.items[i]);
        error_set("%s", capture->notes.items[i]);
        command_fail();
    }
    bundle_add_text(&capture->bundle, "notes.txt", "%s", text);
}

/* A GPU that we fail to find is the best of reasons for a capture. */
static void note_search(struct capture *capture)
{
    const struct gpugauge_context *context = capture->context;

    capture_note(capture, "no device was found");
    for (size_t i = 0; i < context->driver_count; i++) {
        const struct loaded_driver *driver = &context->drivers[i];

        if (driver->status)
            capture_note(capture, "%s: %s", driver->ops->name, driver->message);
    }
}

static int save(struct capture *capture, struct session *session)
{
    unsigned mark = shortage_mark();
    bool has_devices = gpugauge_context_get_device(session->context, 0);

    if (has_devices && (add_status(capture, session) || start_profiling(session)))
        return EXIT_FAILURE;
    if (!has_devices)
        note_search(capture);
    capture_bus(capture);
    capture_drivers(capture);
    capture_processes(capture);
    capture_kernel_log(capture);
    if (shortage_since(mark)) {
        error_set_errno(shortage_since(mark), "cannot capture the whole machine");
        return command_fail();
    }
    add_notes(capture);
    disguise(&capture->bundle, &capture->secrets);
    if (tar_write(&capture->bundle, target, overwrite))
        return command_fail();

    if (tar_is_to_output(target))
        return EXIT_SUCCESS;

    char *name = clean_text(target, CLEAN_CONTROLS);

    printf("Saved %s, with pseudonyms for names, serial numbers and addresses.\n", name);
    free(name);
    return EXIT_SUCCESS;
}

static int run(void)
{
    struct session session = { 0 };

    if (tar_check_target(target, overwrite))
        return command_fail();
    if (session_open(&session))
        return EXIT_FAILURE;
    if (!session.context->is_hardware) {
        error_set("a simulation has no files or libraries to capture; unset GPUGAUGE_SIMULATE");
        command_fail();
        return session_close(&session, EXIT_USAGE);
    }

    struct capture capture = { session.context };
    int status = save(&capture, &session);

    capture_clear(&capture);
    return session_close(&session, status);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    if (key == 'f')
        overwrite = true;
    else if (key == ARGP_KEY_ARG && !target)
        target = text;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "name the file to write, such as node.tar.gz");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct command capture_command = {
    .name = "capture",
    .arguments = "FILE",
    .help = "Save this machine as a tar, for a bug report or a test: a tree for --root, and the "
            "vendor libraries' raw answers. Names, serial numbers and addresses become pseudonyms. "
            "It changes nothing, and wakes no GPU. FILE may be - for standard output.\v"
            "Examples:\n"
            "  gpugauge capture node.tar.gz\n"
            "  mkdir node && tar -xf node.tar.gz -C node && gpugauge --root node",
    .takes = TAKES_ROOT,
    .options =
        (const struct argp_option[]){
            { "force", 'f', NULL, 0, "Replace FILE if it exists" },
            { 0 },
        },
    .parse = parse,
    .run = run,
};

int main(int argc, char **argv)
{
    return command_main(&capture_command, argc, argv);
}

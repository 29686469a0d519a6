/* Apart from session.c, so that a program which records nothing starts without SQLite. */
#include "cli/session.h"

#include "cli/command.h"
#include "recording/recorder.h"

struct recorder *session_record(struct gpugauge_watch *watch, const char *devices)
{
    const struct recorder_request request = { shared.record, shared.overwrite, devices };

    return shared.record ? recorder_start(watch, &request) : NULL;
}

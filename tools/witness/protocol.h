/*
 * What passes between `gpugauge run` and its witness, which is started with every signal blocked
 * and a socket as its standard input. A question is a signal's number, as an int. The answer is the
 * pid_t of whoever sent the witness that signal.
 */
#pragma once

#define WITNESS_FILE "gpugauge-witness"

/* What it goes by. A signal that is aimed at gpugauge by name must miss it. */
#define WITNESS_NAME "signal-witness"

enum { WITNESS_NO_SENDER = -1 };

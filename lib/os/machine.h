/* The machine as drivers see it: a root directory, and the vendors' libraries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct machine {
    int root;        /* Open "sys/class/drm" and the like relative to this. */
    char *root_path; /* NULL for the real machine. */
    bool read_only;  /* GPUGAUGE_READ_ONLY: refuse whatever would change a device. */

    /* One of our commands runs here, so a driver may start CUDA if only that can answer. */
    bool is_own_process;
};

int machine_open(struct machine *machine, const char *root_path);
void machine_close(struct machine *machine);

/* An environment variable, or NULL if it is unset or empty, or the program is setuid. */
const char *environment_get(const char *name);

/* Whether a variable is set to anything but "0". */
bool environment_is_on(const char *name);

struct library_search {
    const char *variable;          /* Names the file outright: "GPUGAUGE_NVML_LIBRARY". */
    const char *const *candidates; /* Tried in turn on the real machine. Ends with NULL. */
    const char *proof;             /* A symbol that tells the library from a namesake. */
    int extra_flags;               /* For dlopen(). */
};

/*
 * Load a vendor's library for good: none of them is safe to unload.
 * GPUGAUGE_E_NOT_FOUND if it is not installed, GPUGAUGE_E_INVALID if the named file does not load.
 */
int machine_load_library(const struct machine *machine, const struct library_search *search,
                         void **library);

/* Where in a struct of function pointers a symbol goes. Earlier rows for one place win. */
struct library_symbol {
    const char *name;
    size_t offset;
};

/* Fill in a zeroed struct. What the library lacks stays NULL. */
void library_resolve(void *library, const struct library_symbol *symbols, size_t count,
                     void *functions);

#include "os/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "os/error.h"
#include "os/file.h"

const char *environment_get(const char *name)
{
    const char *value = secure_getenv(name);

    return value && *value ? value : NULL;
}

bool environment_is_on(const char *name)
{
    const char *value = environment_get(name);

    return value && strcmp(value, "0") != 0;
}

int machine_open(struct machine *machine, const char *root_path)
{
    const char *path = root_path ? root_path : "/";
    unsigned mark = shortage_mark();

    *machine = (struct machine){ .read_only = environment_is_on("GPUGAUGE_READ_ONLY") };
    if (file_open_directory(AT_FDCWD, path, &machine->root))
        return fail_errno(shortage_since(mark) ? GPUGAUGE_E_SYSTEM : GPUGAUGE_E_NOT_FOUND,
                          "cannot use %s as the root", path);
    if (root_path && !(machine->root_path = strdup(root_path))) {
        file_close(&machine->root);
        return fail_no_memory();
    }
    return GPUGAUGE_OK;
}

void machine_close(struct machine *machine)
{
    file_close(&machine->root);
    free(machine->root_path);
}

static void *try_library(const struct library_search *search, const char *file)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | search->extra_flags);

    if (!library) {
        error_set("%s", dlerror());
    } else if (!dlsym(library, search->proof)) {
        error_set("%s is another library: it has no %s", file, search->proof);
        dlclose(library);
        library = NULL;
    }
    return library;
}

int machine_load_library(const struct machine *machine, const struct library_search *search,
                         void **library)
{
    const char *named = environment_get(search->variable);
    int spare;

    if (!named && machine->root_path)
        return fail(GPUGAUGE_E_NOT_FOUND, "under another root, only %s loads its library",
                    search->variable);

    /* dlopen() gives no errno, so a lack of descriptors would pass for a missing library. */
    if (file_open_directory(AT_FDCWD, "/", &spare))
        return fail_errno(GPUGAUGE_E_SYSTEM, "cannot load a library");
    file_close(&spare);
    if (named) {
        if ((*library = try_library(search, named)))
            return GPUGAUGE_OK;
        return fail(GPUGAUGE_E_INVALID, "cannot load %s: %s", search->variable,
                    gpugauge_error_message());
    }
    for (const char *const *file = search->candidates; *file; file++) {
        if ((*library = try_library(search, *file)))
            return GPUGAUGE_OK;
    }
    return fail(GPUGAUGE_E_NOT_FOUND, "cannot load %s; if it is elsewhere, name it in %s",
                search->candidates[0], search->variable);
}

void library_resolve(void *library, const struct library_symbol *symbols, size_t count,
                     void *functions)
{
    for (size_t i = 0; i < count; i++) {
        char *place = (char *)functions + symbols[i].offset;
        void *address;

        memcpy(&address, place, sizeof(address));
        if (!address)
            address = dlsym(library, symbols[i].name);
        memcpy(place, &address, sizeof(address));
    }
}

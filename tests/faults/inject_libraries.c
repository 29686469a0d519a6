/* What the commands ask of other libraries. Where one takes an allocator, that is what fails. */
#include <jansson.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/types.h>
#include <zlib.h>

#include "inject.h"

enum { ARCHIVE_FATAL = -30 };

/* clang-format off */
FAILS(void *, scols_new_table, (void), (), NULL, ENOMEM)
FAILS(void *, scols_table_new_line, (void *table, void *parent), (table, parent), NULL, ENOMEM)
FAILS(void *, scols_table_new_column, (void *table, const char *name, double width, int flags),
      (table, name, width, flags), NULL, ENOMEM)
FAILS(int, scols_print_table, (void *table), (table), -ENOMEM, ENOMEM)
FAILS(void *, MHD_create_response_from_buffer, (size_t size, void *bytes, int mode), (size, bytes, mode),
      NULL, ENOMEM)
FAILS(int, MHD_add_response_header, (void *response, const char *name, const char *value),
      (response, name, value), 0, ENOMEM)
FAILS(int, deflateInit2_, (z_stream *stream, int level, int method, int bits, int memory, int strategy,
                           const char *version, int size),
      (stream, level, method, bits, memory, strategy, version, size), Z_MEM_ERROR, ENOMEM)
FAILS(void *, archive_write_new, (void), (), NULL, ENOMEM)
FAILS(void *, archive_entry_new, (void), (), NULL, ENOMEM)
FAILS(int, archive_write_header, (void *archive, void *entry), (archive, entry), ARCHIVE_FATAL, ENOMEM)
FAILS(ssize_t, archive_write_data, (void *archive, const void *bytes, size_t size), (archive, bytes, size),
      ARCHIVE_FATAL, ENOSPC)
/* clang-format on */

static sqlite3_mem_methods sqlite_own;

static void *sqlite_malloc(int size)
{
    return inject_strikes(__func__, __builtin_return_address(0)) ? NULL : sqlite_own.xMalloc(size);
}

__attribute__((constructor)) static void lend_allocators(void)
{
    json_set_alloc_funcs(malloc, free);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);

    sqlite3_mem_methods failing = sqlite_own;

    failing.xMalloc = sqlite_malloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &failing);
}

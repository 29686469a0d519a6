/* The file of answers that README.md describes, and the log of calls. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "drivers/nvml/abi.h"

/* Free the answers, so that the next start reads them anew. No call may be running. */
void standin_forget(void);

#pragma GCC visibility push(hidden)

/* "NVML" or "IXML", which its environment variables start with. */
extern const char standin_prefix[];

struct answer {
    int result;
    const char *next; /* The outputs that have not been taken. */
    int64_t since_ns; /* 0 if there is no line. */
};

struct gpm_sample {
    void *device;
    int64_t time_ns;
};

int64_t now_ns(void);

/* A device's handle, or with a slot a MIG instance's. NULL is the system. */
void *handle_of(unsigned gpu, int slot);
unsigned gpu_of(const void *handle);

/* Count a user of the library in or out. Without any, and after fork(), calls fail. */
void count_user(int change);

/* Make a function's trouble. Returns the error that it is to fail with, or 0. */
int suffer(const void *handle, const char *function);

/* Log a call, and do the same. */
int enter(const void *handle, const char *function, const char *arguments);

/* The line for a call, with no logging and no trouble. */
struct answer look_up(const void *handle, const char *function, const char *arguments);

/* Both of these. */
struct answer ask(const void *handle, const char *function, const char *arguments);

bool has_more(struct answer *answer);
uint64_t take(struct answer *answer);

/* Answer a call by filling in `count` numbers of `size` bytes. */
int give(const void *handle, const char *function, const char *arguments, void *out, size_t size,
         size_t count);
int give_pair(const void *handle, const char *function, unsigned *first, unsigned *second);
int give_processes(const void *handle, const char *function, unsigned *count, void *records);
int give_address(const void *handle, const char *function, const char *arguments,
                 struct nvml_pci_info *info);

/* Domain, bus, device and function: all ones for "none". */
void parse_address(const char *text, uint32_t parts[4]);

/* The XIDs so far, and the next of a GPU's from `*position` on. */
size_t count_xids(void);
bool next_xid(const void *handle, size_t *position, uint64_t *code);

/* Arguments as a line has them. The text lasts as long as the block that it is made in. */
const char *spell(char buffer[32], size_t count, unsigned first, unsigned second);
#define ONE(first) spell((char[32]){ 0 }, 1, (first), 0)
#define TWO(first, second) spell((char[32]){ 0 }, 2, (first), (second))

/* Define a function of a common form. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GIVES(name, type, count)                                    \
    int name(void *device, type *out)                               \
    {                                                               \
        return give(device, #name, "", out, sizeof(type), (count)); \
    }
#define GIVES_FOR(name)                                                  \
    int name(void *device, unsigned argument, unsigned *out)             \
    {                                                                    \
        return give(device, #name, ONE(argument), out, sizeof(*out), 1); \
    }
#define GIVES_PAIR(name)                                      \
    int name(void *device, unsigned *first, unsigned *second) \
    {                                                         \
        return give_pair(device, #name, first, second);       \
    }
#define GIVES_PROCESSES(name)                                 \
    int name(void *device, unsigned *count, void *records)    \
    {                                                         \
        return give_processes(device, #name, count, records); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#pragma GCC visibility pop

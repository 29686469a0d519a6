#include "drivers/amdgpu/ras.h"

#include <stdlib.h>
#include <string.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/text.h"

#define RAS_PERIOD (5 * SECOND)
#define BAD_PAGES "gpu_vram_bad_pages"
#define MEMORY_BLOCK "umc"

struct ras_block {
    char name[32];
    char path[64];
    bool defers;
    struct kept_file file;
    bool fresh; /* The rest is of this read of the source. */
    int status;
    char text[96];
};

enum scope { SCOPE_SUM, SCOPE_MEMORY, SCOPE_EACH };

static const struct tally {
    enum metric_id metric;
    enum scope scope;
    char label[4];
} tallies[] = {
    { METRIC_ECC_CORRECTED, SCOPE_SUM, "ce:" },
    { METRIC_ECC_UNCORRECTED, SCOPE_SUM, "ue:" },
    { METRIC_ECC_MEMORY_CORRECTED, SCOPE_MEMORY, "ce:" },
    { METRIC_ECC_MEMORY_UNCORRECTED, SCOPE_MEMORY, "ue:" },
    { METRIC_RAS_CORRECTED, SCOPE_EACH, "ce:" },
    { METRIC_RAS_UNCORRECTED, SCOPE_EACH, "ue:" },
    { METRIC_RAS_DEFERRED, SCOPE_EACH, "de:" },
};

static const struct {
    char flag;
    char instance[8];
} page_kinds[] = { { 'R', "retired" }, { 'P', "pending" }, { 'F', "failed" } };

/* The file has lines such as "ue: 0", or says that the hardware cannot be asked just now. */
static int add_count(struct amd_ras *ras, struct ras_block *block, const char *label, uint64_t *sum)
{
    uint64_t count;

    if (!block->fresh)
        block->status = amd_gate_read_text(ras->gate, &block->file, block->path, block->text,
                                           sizeof(block->text));
    block->fresh = true;

    const char *line = strstr(block->text, label);

    if (block->status)
        return block->status;
    if (!line)
        return strstr(block->text, "ue:") ? GPUGAUGE_E_UNSUPPORTED : GPUGAUGE_E_INVALID;
    line += strlen(label);
    line += strspn(line, " ");
    return text_scan_u64(&line, 10, &count) && !__builtin_add_overflow(*sum, count, sum)
               ? GPUGAUGE_OK
               : GPUGAUGE_E_INVALID;
}

static int read_counts(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct amd_ras *ras = CONTAINER_OF(source, struct amd_ras, counts);

    amd_gate_check(ras->gate, now);
    for (size_t i = 0; i < ras->count; i++)
        ras->blocks[i].fresh = false;
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = channels[i]->data;
        size_t end = tally->scope == SCOPE_SUM ? ras->count : channels[i]->key + 1;
        uint64_t sum = 0;
        int status = GPUGAUGE_OK;

        for (size_t k = channels[i]->key; !status && k < end; k++)
            status = add_count(ras, &ras->blocks[k], tally->label, &sum);
        if (status)
            channel_fail(channels[i], status);
        else
            channel_set_integer(channels[i], sum);
    }
    return ras->gate->state;
}

/* Each line is "0x00000001 : 0x00001000 : R". Many of them take more than one read. */
static int read_pages(struct source *source, int64_t now, struct channel *const *channels,
                      size_t count)
{
    struct amd_ras *ras = CONTAINER_OF(source, struct amd_ras, pages);
    uint64_t pages[ARRAY_LEN(page_kinds)] = { 0 };
    char text[4096];
    char previous = '\0';
    size_t length = 1;
    int status = amd_gate_check(ras->gate, now);

    for (off_t offset = 0; !status && length > 0; offset += (off_t)length) {
        status = amd_gate_read(ras->gate, &ras->pages_file, "ras/" BAD_PAGES, offset, text,
                               sizeof(text), &length);
        for (size_t i = 0; i < length; previous = text[i++]) {
            for (size_t kind = 0; previous == ' ' && kind < ARRAY_LEN(page_kinds); kind++)
                pages[kind] += text[i] == page_kinds[kind].flag;
        }
    }
    for (size_t i = 0; i < count; i++)
        channel_set_integer(channels[i], pages[channels[i]->key]);
    return status;
}

/* A block has "umc_err_count" or "aca_umc", or both, which then count the same errors. */
static int add_block(struct amd_ras *ras, const char *file)
{
    const char *aca_name = text_after(file, "aca_");
    const char *suffix = strstr(file, "_err_count");
    struct ras_block block = { 0 };

    if (aca_name)
        text_copy(block.name, sizeof(block.name), aca_name);
    else if (suffix)
        text_format(block.name, sizeof(block.name), "%.*s", (int)(suffix - file), file);
    else
        return GPUGAUGE_OK;
    for (size_t i = 0; i < ras->count; i++) {
        if (strcmp(ras->blocks[i].name, block.name) == 0)
            return GPUGAUGE_OK;
    }
    text_format(block.path, sizeof(block.path), "ras/%s", file);
    block.defers = aca_name || strcmp(block.name, MEMORY_BLOCK) == 0;

    int status = ARRAY_RESERVE(ras->blocks, ras->capacity, ras->count + 1);

    if (!status)
        ras->blocks[ras->count++] = block;
    return status;
}

static int list_blocks(struct amd_ras *ras, struct amd_gate *gate)
{
    struct listing files;
    int status = ras->listed ? GPUGAUGE_OK : amd_gate_check(gate, gpugauge_now());

    if (status || ras->listed)
        return status;
    if (amd_gate_list(gate, "ras", &files) == GPUGAUGE_E_INVALID)
        return GPUGAUGE_E_INVALID;
    for (size_t i = 0; !status && i < files.count; i++) {
        ras->has_pages = ras->has_pages || strcmp(files.entries[i]->d_name, BAD_PAGES) == 0;
        status = add_block(ras, files.entries[i]->d_name);
    }
    listing_free(&files);
    ras->listed = !status;
    return status;
}

static bool is_counted(const struct tally *tally, const struct ras_block *block, size_t index)
{
    if (tally->scope == SCOPE_EACH)
        return tally->metric != METRIC_RAS_DEFERRED || block->defers;
    return tally->scope == SCOPE_SUM ? index == 0 : strcmp(block->name, MEMORY_BLOCK) == 0;
}

static int bind_counts(struct amd_ras *ras, struct binding *binding, const struct tally *tally)
{
    for (size_t i = 0; i < ras->count; i++) {
        const char *instance = tally->scope == SCOPE_EACH ? ras->blocks[i].name : NULL;

        if (is_counted(tally, &ras->blocks[i], i) &&
            !binding_add(binding, &ras->counts, instance, tally, i))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

static int bind_pages(struct amd_ras *ras, struct binding *binding)
{
    for (size_t i = 0; ras->has_pages && i < ARRAY_LEN(page_kinds); i++) {
        if (!binding_add(binding, &ras->pages, page_kinds[i].instance, NULL, i))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

int amd_ras_bind(struct amd_ras *ras, struct amd_gate *fast_gate, struct binding *binding)
{
    const struct tally *tally = NULL;

    for (size_t i = 0; i < ARRAY_LEN(tallies); i++) {
        if (tallies[i].metric == binding->metric)
            tally = &tallies[i];
    }
    if (!tally && binding->metric != METRIC_RETIRED_PAGES)
        return GPUGAUGE_E_UNSUPPORTED;

    int status = list_blocks(ras, fast_gate);

    if (status)
        return status;
    return tally ? bind_counts(ras, binding, tally) : bind_pages(ras, binding);
}

void amd_ras_init(struct amd_ras *ras, struct amd_gate *gate)
{
    *ras = (struct amd_ras){ .counts = { "ras counts", RAS_PERIOD, LANE_SLOW, read_counts },
                             .pages = { "ras bad pages", RAS_PERIOD, LANE_SLOW, read_pages },
                             .gate = gate };
}

void amd_ras_close(struct amd_ras *ras)
{
    for (size_t i = 0; i < ras->count; i++)
        kept_file_close(&ras->blocks[i].file);
    kept_file_close(&ras->pages_file);
    free(ras->blocks);
}

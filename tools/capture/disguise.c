#include "capture/disguise.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <regex.h>
#include <string.h>

#include "capture/pseudonyms.h"
#include "os/text.h"
#include "output/memory.h"

#define HEX "[0-9a-f]"
#define UUID HEX "{8}(-" HEX "{4}){3}-" HEX "{12}"
#define GUID_OR_GID HEX "{4}(:" HEX "{4}){3,}"
#define MAC HEX "{2}(:" HEX "{2}){5,}"

/* Drivers name their secrets, but one that hangs may have named a file and not yet its secret. */
#define SECRET_FORMS "(unique_id|hive_id) ([0-9]+)|" UUID "|" GUID_OR_GID "|" MAC
#define SECRET_FILES "*/@(serial_number|unique_id|*hive_id|node_desc)"

enum {
    SHORTEST_SECRET = 4, /* Less, such as "N/A", identifies nothing and occurs everywhere. */
    SHORTEST_INFIX = 12, /* From a MAC address on, it cannot be part of a word by chance. */
    U64_HEX_DIGITS = 16,
    MOST_DRAWS = 10000,
};

static bool is_separator(char character)
{
    return character == ':' || character == '-';
}

/* A secret's core has no separators or capitals, nor the prefix that says what kind it is. */
static void add_core(struct string_set *cores, const char *text, size_t length)
{
    static const char *const prefixes[] = { "MIG-", "GPU-", "0x" };
    char *copy = must(strndup(text, length));
    char *end = copy;
    const char *next = text_trim(copy);

    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        next += text_after(next, prefixes[i]) ? strlen(prefixes[i]) : 0;
    for (; *next; next++) {
        if (!is_separator(*next))
            *end++ = (char)tolower((unsigned char)*next);
    }
    *end = '\0';

    bool is_blank = copy[strspn(copy, "0")] == '\0' || copy[strspn(copy, "f")] == '\0';

    if (end - copy >= SHORTEST_SECRET && !is_blank)
        string_set_add(cores, copy);
    free(copy);
}

static void add_evident_secrets(struct string_set *cores, const struct bundle *bundle)
{
    enum { WHOLE, KEY, VALUE, GROUPS };
    regex_t forms;
    regmatch_t groups[GROUPS];

    must_succeed(regcomp(&forms, SECRET_FORMS, REG_EXTENDED | REG_ICASE));
    for (size_t i = 0; i < bundle->count; i++) {
        const char *text = bundle->members[i].content;

        if (fnmatch(SECRET_FILES, bundle->members[i].path, FNM_EXTMATCH) == 0)
            add_core(cores, text, strlen(text));
        for (; regexec(&forms, text, GROUPS, groups, 0) == 0; text += groups[WHOLE].rm_eo) {
            regmatch_t secret = groups[groups[KEY].rm_so < 0 ? WHOLE : VALUE];

            add_core(cores, text + secret.rm_so, (size_t)(secret.rm_eo - secret.rm_so));
        }
    }
    regfree(&forms);
}

/* sysfs has a GPU's unique_id in hexadecimal, and KFD has it in decimal. "" if it is no such id. */
static const char *to_decimal(const char *core, char decimal[32])
{
    uint64_t value;

    decimal[0] = '\0';
    if (strlen(core) == U64_HEX_DIGITS && text_to_u64(core, 16, &value) && value > UINT32_MAX)
        text_format(decimal, 32, "%" PRIu64, value);
    return decimal;
}

static void assign_in_both_bases(struct pseudonyms *table, const char *core)
{
    char original[32];
    char stand_in[32];
    bool done = !*to_decimal(core, original);

    for (int draws = 0; !done && draws < MOST_DRAWS; draws++) {
        char *drawn = pseudonym_draw(core);

        done = strlen(to_decimal(drawn, stand_in)) == strlen(original) &&
               pseudonyms_assign(table, core, drawn);
        if (done)
            pseudonyms_assign(table, original, stand_in);
        free(drawn);
    }
}

/* A GID or an IPoIB address ends in its port's GUID, and goes on doing so. */
static void assign_around_parts(struct pseudonyms *table, const char *core)
{
    char *drawn = pseudonym_draw(core);
    bool has_part = false;

    for (size_t i = 0; i < table->originals.count; i++) {
        const char *part = table->originals.items[i];
        const char *place = strlen(part) >= SHORTEST_INFIX ? strstr(core, part) : NULL;

        if (place)
            memcpy(drawn + (place - core), table->stand_ins.items[i], strlen(part));
        has_part |= place != NULL;
    }
    if (!has_part || !pseudonyms_assign(table, core, drawn))
        pseudonyms_get(table, core);
    free(drawn);
}

static int compare_lengths(const void *left, const void *right)
{
    size_t a = strlen(*(char *const *)left);
    size_t b = strlen(*(char *const *)right);

    return (a > b) - (a < b);
}

static void assign_all(struct pseudonyms *table, struct string_set *cores)
{
    if (cores->count > 0)
        qsort(cores->items, cores->count, sizeof(*cores->items), compare_lengths);
    for (size_t i = 0; i < cores->count; i++)
        assign_in_both_bases(table, cores->items[i]);
    for (size_t i = 0; i < cores->count; i++)
        assign_around_parts(table, cores->items[i]);
}

/* How many bytes at `text` spell the core, or 0. */
static size_t match_core(const char *text, bool starts_word, const char *core)
{
    const char *next = text;
    const char *wanted = core;

    for (; *wanted; wanted++, next++) {
        next += wanted > core && is_separator(*next);
        if (tolower((unsigned char)*next) != (unsigned char)*wanted)
            return 0;
    }
    if (wanted - core < SHORTEST_INFIX && (!starts_word || isalnum((unsigned char)*next)))
        return 0;
    return (size_t)(next - text);
}

static void overwrite(char *text, size_t length, const char *stand_in)
{
    bool in_capitals = false;

    for (size_t i = 0; i < length; i++)
        in_capitals |= isupper((unsigned char)text[i]) != 0;
    for (size_t i = 0; i < length && *stand_in; i++) {
        if (!is_separator(text[i]))
            text[i] = (char)(in_capitals ? toupper((unsigned char)*stand_in++) : *stand_in++);
    }
}

/* The secrets, chained by their first byte. A link is one more than an index, and 0 ends it. */
struct index {
    const struct pseudonyms *table;
    size_t first[UCHAR_MAX + 1];
    size_t *next;
};

static struct index index_of(const struct pseudonyms *table)
{
    struct index index = { table,
                           .next = must(calloc(table->originals.count + 1, sizeof(size_t))) };

    for (size_t i = table->originals.count; i > 0; i--) {
        size_t *first = &index.first[(unsigned char)table->originals.items[i - 1][0]];

        index.next[i] = *first;
        *first = i;
    }
    return index;
}

/* A NUL follows the text. Where several secrets start, the longest is replaced. */
static void replace_all(const struct index *index, char *text, size_t size)
{
    const struct pseudonyms *table = index->table;

    if (table->originals.count == 0)
        return;
    for (size_t at = 0; at < size;) {
        bool starts_word = at == 0 || !isalnum((unsigned char)text[at - 1]);
        const char *stand_in = NULL;
        size_t longest = 0;

        for (size_t i = index->first[tolower((unsigned char)text[at])]; i; i = index->next[i]) {
            size_t length = match_core(text + at, starts_word, table->originals.items[i - 1]);

            if (length > longest) {
                longest = length;
                stand_in = table->stand_ins.items[i - 1];
            }
        }
        if (stand_in)
            overwrite(text + at, longest, stand_in);
        at += MAX(longest, 1);
    }
}

void disguise(struct bundle *bundle, const struct string_set *secrets)
{
    struct string_set cores = { 0 };
    struct pseudonyms table = { 0 };

    for (size_t i = 0; i < secrets->count; i++)
        add_core(&cores, secrets->items[i], strlen(secrets->items[i]));
    add_evident_secrets(&cores, bundle);
    assign_all(&table, &cores);

    struct index index = index_of(&table);

    for (size_t i = 0; i < bundle->count; i++) {
        struct member *member = &bundle->members[i];

        replace_all(&index, member->path, strlen(member->path));
        replace_all(&index, member->content, member->size);
    }
    free(index.next);
    pseudonyms_clear(&table);
    string_set_clear(&cores);
}

/* A GPU's place in a UALink or UALoE fabric. */
#include <ctype.h>
#include <string.h>

#include "drivers/amdgpu/describe.h"
#include "os/file.h"
#include "os/text.h"

/* AMD's number for the set of facts below. The kernel does not publish one. */
#define INFO_VERSION "1"

enum { TEXT_SIZE = 4096 + 1 };

/* Each of these respells a file's text in place, or returns false if it holds no value. */

static bool take_word(char *text)
{
    return *text && strcmp(text, "invalid") != 0 && strcmp(text, "unknown") != 0;
}

static bool take_number(char *text)
{
    uint64_t number;

    return text_to_u64(text, 10, &number) && number < UINT32_MAX;
}

static bool take_uuid(char *text)
{
    const char *start = text_after(text, "0x");
    char digits[33] = "";
    size_t count = 0;

    for (const char *next = start ? start : text; *next; next++) {
        if (*next == '-')
            continue;
        if (!isxdigit((unsigned char)*next) || count == sizeof(digits) - 1)
            return false;
        digits[count++] = (char)(*next | ('a' - 'A'));
    }
    text_format(text, TEXT_SIZE, "%.8s-%.4s-%.4s-%.4s-%s", digits, digits + 8, digits + 12,
                digits + 16, digits + 20);
    return count == sizeof(digits) - 1;
}

static bool take_list(char *text)
{
    char *end = text;

    for (const char *next = text; *next; next++) {
        if (*next >= '0' && *next <= '9')
            *end++ = *next;
        else if (*next != ' ' && *next != '\n')
            return false;
        else if (end > text && end[-1] != ',')
            *end++ = ',';
    }
    *end = '\0';
    if (!*text)
        text_copy(text, TEXT_SIZE, "none");
    return true;
}

static const struct {
    const char *key;
    const char *file;
    bool (*take)(char *text);
} facts[] = {
    { "fabric.type", "ualink/link_type", take_word },
    { "fabric.state", "ualink/accel_state", take_word },
    { "fabric.accelerator_id", "ualink/accel_id", take_number },
    { "fabric.bandwidth_megabits_per_second", "ualink/bandwidth", take_number },
    { "fabric.latency_nanoseconds", "ualink/latency", take_number },
    { "fabric.physical_pod_id", "ualink/ppod_id", take_uuid },
    { "fabric.physical_pod_size", "ualink/ppod_size", take_number },
    { "fabric.virtual_pod_id", "ualink/vpod_id", take_number },
    { "fabric.virtual_pod_size", "ualink/vpod_size", take_number },
    { "fabric.active_accelerators", "ualink/vpod_active_accels", take_list },
    { "fabric.local_accelerators", "ualink/local_accels", take_list },
    { "fabric.address_mode", "ualink/addr_mode", take_word },
};

/* The endpoint is another function of the GPU's slot. */
static void describe_endpoint(const struct amd_gate *gate, struct gpugauge_attributes *attributes)
{
    const char *address = gate->card.address;
    struct listing functions;

    listing_read(gate->root, "sys/bus/pci/drivers/ifoe", &functions);
    for (size_t i = 0; i < functions.count; i++) {
        if (strncmp(functions.entries[i]->d_name, address, strlen(address) - 1) == 0) {
            attributes_add(attributes, "fabric.endpoint", "%s", functions.entries[i]->d_name);
            break;
        }
    }
    listing_free(&functions);
}

void amd_describe_fabric(struct amd_gate *gate, struct gpugauge_attributes *attributes)
{
    char absent[512] = "";

    if (!amd_gate_has(gate, "ualink"))
        return;
    attributes_add(attributes, "fabric.version", INFO_VERSION);
    describe_endpoint(gate, attributes);
    for (size_t i = 0; i < ARRAY_LEN(facts); i++) {
        struct kept_file file = { 0 };
        char text[TEXT_SIZE];
        int status = amd_gate_read_text(gate, &file, facts[i].file, text, sizeof(text));

        kept_file_close(&file);
        status = *text ? status : GPUGAUGE_E_INVALID; /* An empty list still has its newline. */
        text_copy(text, sizeof(text), text_trim(text));
        if (!status && facts[i].take(text))
            attributes_add(attributes, facts[i].key, "%s", text);
        else
            text_append(absent, sizeof(absent), "%s%s", *absent ? "," : "",
                        text_after(facts[i].key, "fabric."));
    }
    attributes_add(attributes, "fabric.partial", "%s", absent);
}

/* The exporter's counters file and job files, and the kubelet's answer. */
#include <arpa/inet.h>
#include <unistd.h>

#include "exporter/counters_file.h"
#include "exporter/grpc.h"
#include "exporter/pod_list.h"
#include "exporter/tenants.h"
#include "fuzz.h"

/* Of the simulated node, whose GPUs have partitions. */
static struct survey survey;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    fuzz_use_utf8();
    survey_list_members(&survey, open_machine(NULL), &(struct survey){ 0 });
    return 0;
}

/* A field's name becomes that of a family or a label, which may occur once on a page. */
static void check_line(const struct counters_file *file, const struct counter_line *line)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    const char *name = line->field.name;

    require(*name && name[strspn(name, allowed)] == '\0');
    require(strstr("gauge counter label untyped", line->type));
    require(counter_line_is_label(line) || !dcgm_field_is_text(&line->field));
    require(!strpbrk(line->help, "\r\n"));
    for (const struct counter_line *earlier = file->lines; earlier < line; earlier++)
        require(strcmp(earlier->field.name, name) != 0 && earlier->number < line->number);
}

static void read_counters(char *text, size_t size)
{
    struct counters_file file = { 0 };

    (void)size;
    if (succeeded(counters_file_parse(&file, text)))
        require(file.count > 0);
    for (size_t i = 0; i < file.count; i++)
        check_line(&file, &file.lines[i]);
    counters_file_clear(&file);
}

struct answer {
    const char *body;
    size_t size;
    size_t allocations;
};

static void visit(const struct allocation *allocation, void *argument)
{
    const char *texts[] = { allocation->pod_namespace, allocation->pod, allocation->container,
                            allocation->device_id };
    struct answer *answer = argument;

    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        require(memmem(answer->body, answer->size, texts[i], strlen(texts[i])));
    answer->allocations++;
}

static void read_answer(char *body, size_t size)
{
    struct answer answer = { body, size };

    if (!succeeded(pod_list_decode((const uint8_t *)body, size, visit, &answer)))
        require(answer.allocations == 0);
}

/* A mutation seldom leaves the length in the frame right by itself. */
static void read_message(char *message, size_t size)
{
    char *body = must(calloc(GRPC_FRAME_SIZE + size, 1));
    uint32_t length = htonl((uint32_t)size);

    memcpy(body + 1, &length, sizeof(length));
    memcpy(body + GRPC_FRAME_SIZE, message, size);
    read_answer(body, GRPC_FRAME_SIZE + size);
    free(body);
}

/* It is one label, in UTF-8, whose value ends at its last quote and no sooner. */
static void check_job_label(const struct buffer *labels)
{
    char *text = fuzz_copy(labels->bytes, labels->length);
    const char *next = must((char *)text_after(text, ",slurm_job=\""));

    require(*next != '"' && !strpbrk(text, "\r\n") && mbstowcs(NULL, text, 0) != (size_t)-1);
    for (; *next && *next != '"'; next++) {
        if (*next == '\\')
            require(*++next && strchr("\\\"n", *next));
    }
    require(next == text + labels->length - 1);
    free(text);
}

/* A line with a file's name, and then its content. */
static void read_job_file(char *text, size_t size)
{
    const char *end = text + size;
    const char *name = strsep(&text, "\n");
    char path[64];

    if (!text || strchr(name, '/') || !name[strspn(name, ".")] || strlen(name) > sizeof(path) / 2)
        return;
    text_format(path, sizeof(path), "jobs/%s", name);
    fuzz_write(path, text, (size_t)(end - text));
    succeeded(tenants_add_job_files(&survey, "jobs"));
    FOR_EACH_TENANT(tenant, &survey)
    {
        require(tenant->device->kind != GPUGAUGE_DEVICE_NIC);
        check_job_label(&tenant->labels);
    }
    survey_clear_tenants(&survey);
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct fuzz_part parts[] = { { 'c', read_counters },
                                              { 'a', read_answer },
                                              { 'm', read_message },
                                              { 'j', read_job_file },
                                              { 0 } };

    return fuzz_dispatch(parts, bytes, size);
}

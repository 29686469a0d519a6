#include "drivers/nvml/transcript.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/nvml/fabric.h"
#include "drivers/nvml/gpm.h"
#include "drivers/nvml/links.h"
#include "drivers/nvml/processes.h"
#include "os/text.h"

void nvml_transcript_clear(struct nvml_transcript *transcript)
{
    free(transcript->answers.chars);
    free(transcript->secrets.chars);
}

/* Begin "gpu0 nvmlDeviceGetClockInfo 1 =". True if the values should follow, and a newline. */
static bool begin(struct nvml_transcript *transcript, const char *symbol, const char *arguments,
                  int result)
{
    if (result == NV_ERROR_NOT_SUPPORTED) /* As is all that a transcript leaves out. */
        return false;
    long_text_add(&transcript->answers, "%s %s%s =", transcript->subject, symbol, arguments);
    if (result)
        long_text_add(&transcript->answers, " error %d\n", result);
    return !result;
}

static const char *symbol_of(enum nvml_call call)
{
    return nvml_getters[call].symbols[0];
}

static void write_text(struct nvml_transcript *transcript, enum nvml_call call, const char *text)
{
    long_text_add(&transcript->answers, " %.*s\n", (int)strcspn(text, "\n"), text);
    if (call == CALL_UUID || call == CALL_SERIAL)
        long_text_add(&transcript->secrets, "%s\n", text);
}

void nvml_transcribe_text(struct nvml_transcript *transcript, enum nvml_call call, const char *text)
{
    if (*text && begin(transcript, symbol_of(call), "", NV_SUCCESS))
        write_text(transcript, call, text);
}

static void write_address(struct nvml_transcript *transcript, const char *address, uint32_t pci_id)
{
    long_text_add(&transcript->answers, " %s 0x%08x\n", *address ? address : "none", pci_id);
}

void nvml_transcribe_address(struct nvml_transcript *transcript, const char *address,
                             uint32_t pci_id)
{
    if (*address && begin(transcript, symbol_of(CALL_PCI), "", NV_SUCCESS))
        write_address(transcript, address, pci_id);
}

static void write_numbers(struct nvml_transcript *transcript, enum nvml_call call,
                          const union nvml_output *output)
{
    struct nvml_member member = nvml_getters[call].first;

    for (unsigned i = 0; i < nvml_getters[call].number_count; i++) {
        long_text_add(&transcript->answers, member.is_signed ? " %" PRId64 : " %" PRIu64,
                      nvml_output_get_bits(output, member));
        member.offset = (uint8_t)(member.offset + member.size);
    }
    long_text_add(&transcript->answers, "\n");
}

static void transcribe_getter(struct nvml_transcript *transcript, struct nvml_gpu *gpu,
                              enum nvml_call call, unsigned argument)
{
    union nvml_output output;
    char arguments[16] = "";
    char address[PCI_TEXT_SIZE];
    int result = nvml_get(&gpu->session->api, gpu->handle, call, argument, &output);

    if (nvml_getters[call].argument_count > 0)
        text_format(arguments, sizeof(arguments), " %u", argument);
    if (!begin(transcript, symbol_of(call), arguments, result))
        return;
    if (nvml_getters[call].form == FORM_TEXT) {
        write_text(transcript, call, output.text);
    } else if (nvml_getters[call].number_count > 0) {
        write_numbers(transcript, call, &output);
    } else {
        nvml_pci_get_address(&output.pci_info, address);
        write_address(transcript, address, output.pci_info.pci_device_id);
    }
}

static void transcribe_processes(struct nvml_transcript *transcript, struct nvml_gpu *gpu,
                                 enum nvml_call call)
{
    struct nvml_records records = { 0 };

    if (begin(transcript, symbol_of(call), "", nvml_records_fetch(gpu, call, &records))) {
        long_text_add(&transcript->answers, " %zu", records.record_size);
        for (size_t i = 0; i < records.count; i++) {
            struct nvml_process_info_v2 process = nvml_records_get(&records, i);

            long_text_add(&transcript->answers, " %u %" PRIu64 " %u %u", process.pid,
                          process.used_gpu_memory, process.gpu_instance_id,
                          process.compute_instance_id);
        }
        long_text_add(&transcript->answers, "\n");
    }
    free(records.bytes);
}

static void transcribe_call(struct nvml_transcript *transcript, struct nvml_gpu *gpu,
                            enum nvml_call call, unsigned links)
{
    unsigned count = MAX(nvml_getters[call].argument_count, 1);

    if (call == CALL_FABRIC_V1 || call == CALL_FABRIC_V2 || call == CALL_FABRIC_V3)
        return;
    if (nvml_getters[call].form == FORM_LIST) {
        transcribe_processes(transcript, gpu, call);
        return;
    }
    for (unsigned i = 0; i < (count == NV_NVLINK_MAX_LINKS ? links : count); i++)
        transcribe_getter(transcript, gpu, call, i);
}

static void transcribe_field(struct nvml_transcript *transcript, struct nvml_gpu *gpu, unsigned id,
                             unsigned scope)
{
    struct nvml_field_value field = { .field_id = id, .scope_id = scope };
    char arguments[32];

    nvml_get_fields(&gpu->session->api, gpu->handle, &field, 1);
    text_format(arguments, sizeof(arguments), " %u %u", id, scope);
    if (begin(transcript, "nvmlDeviceGetFieldValues", arguments, field.nvml_return))
        long_text_add(&transcript->answers, " %d %" PRIu64 "\n", field.value_type,
                      field.value.ull_val);
}

static void transcribe_fields(struct nvml_transcript *transcript, struct nvml_gpu *gpu,
                              unsigned links)
{
    transcribe_field(transcript, gpu, NV_FI_DEV_NVLINK_LINK_COUNT, 0);
    for (size_t i = 0; i < nvml_metrics.count; i++) {
        const struct nvml_row *row = &nvml_metrics.rows[i];

        if (row->source == SOURCE_GPM || row->question.field == 0 ||
            (row->applies && !row->applies(gpu)))
            continue;
        for (unsigned k = 0; k < (row->count ? links : 1); k++)
            transcribe_field(transcript, gpu, row->question.field, row->question.argument + k);
    }
}

static void transcribe_fabric(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    struct nvml_gpu_fabric_info_v3 info;
    char cluster[FABRIC_UUID_TEXT_SIZE];

    if (!begin(transcript, symbol_of(CALL_FABRIC_V3), "", nvml_fabric_get(gpu, &info)))
        return;
    if (nvml_fabric_format_cluster(&info, cluster))
        long_text_add(&transcript->secrets, "%s\n", cluster);
    long_text_add(&transcript->answers, " %s %d %u %u %u %u\n", cluster, info.status,
                  info.clique_id, info.state, info.health_mask, info.health_summary);
}

static void transcribe_licence(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    bool licensed;
    int result = nvml_get_licence(&gpu->session->api, gpu->handle, &licensed);

    if (begin(transcript, "nvmlDeviceGetGridLicensableFeatures_v4", "", result))
        long_text_add(&transcript->answers, " %d\n", licensed);
}

static void transcribe_ixlinks(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    FOR_EACH_GPU(peer, gpu->session->gpus)
    {
        uint64_t ports = nvml_links_find_ports(gpu, peer);
        char arguments[16];

        if (!ports)
            continue;
        text_format(arguments, sizeof(arguments), " %u", peer->index);
        begin(transcript, "ixmlDeviceGetIxLinkInfo", arguments, NV_SUCCESS);
        for (; ports; ports &= ports - 1)
            long_text_add(&transcript->answers, " %d", __builtin_ctzll(ports));
        long_text_add(&transcript->answers, "\n");
    }
}

static void transcribe_gpm(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    const struct nvml_gpm_metrics_get *answers;
    struct nvml_gpm *gpm = NULL;
    int status = nvml_gpm_update(gpu, &gpm, &answers);

    if (status == GPUGAUGE_E_PENDING) {
        clock_sleep_until(gpugauge_now() + NVML_GPM_PERIOD);
        status = nvml_gpm_update(gpu, &gpm, &answers);
    }
    for (size_t i = 0; !status && i < answers->num_metrics; i++) {
        const struct nvml_gpm_metric *metric = &answers->metrics[i];
        char text[32];

        text_format(text, sizeof(text), " %u", metric->metric_id);
        if (begin(transcript, "nvmlGpmMetricsGet", text, metric->nvml_return))
            long_text_add(&transcript->answers, " %.17g\n", metric->value);
    }
    nvml_gpm_free(&gpu->session->api, gpm);
}

void nvml_transcribe(struct nvml_transcript *transcript, struct nvml_gpu *gpu)
{
    const struct nvml_session *session = gpu->session;
    unsigned links = 0;

    if (!gpu->parent)
        nvml_links_count(gpu, &links);
    for (enum nvml_call call = CALL_NONE + 1; call < CALL_COUNT; call++) {
        if (nvml_getters[call].vendors & session->vendor->id)
            transcribe_call(transcript, gpu, call, links);
    }
    if (!gpu->parent && session->vendor->id == NVML_NVIDIA) {
        transcribe_fields(transcript, gpu, links);
        transcribe_fabric(transcript, gpu);
        transcribe_licence(transcript, gpu);
    }
    transcribe_ixlinks(transcript, gpu);
    transcribe_gpm(transcript, gpu);
}

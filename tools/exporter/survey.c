#include "exporter/survey.h"

#include <limits.h>
#include <string.h>

#include "os/clock.h"
#include "os/text.h"
#include "output/memory.h"
#include "sampling/context.h"

#define FACTS_LIFETIME (300 * SECOND)
#define UNNUMBERED UINT_MAX

static const char *const fact_keys[FACT_COUNT] = {
    [FACT_INDEX] = "index",
    [FACT_MINOR] = "minor",
    [FACT_RENDER_NODE] = "render_node",
    [FACT_DRIVER_VERSION] = "driver_version",
    [FACT_LIBRARY_VERSION] = "library_version",
    [FACT_VBIOS] = "vbios",
    [FACT_SERIAL] = "serial",
    [FACT_BRAND] = "brand",
    [FACT_MIG_PROFILE] = "mig.profile",
    [FACT_MIG_INSTANCE] = "mig.gpu_instance",
    [FACT_VGPU_LICENSED] = "vgpu.licensed",
};

/* What a device no longer tells stays as it was, so that a sick one keeps its labels. */
static void describe(struct member *member)
{
    struct gpugauge_attributes *attributes;

    if (gpugauge_attributes_read(member->device, &attributes))
        return;
    for (size_t i = 0; i < FACT_COUNT; i++) {
        const char *value = gpugauge_attributes_get(attributes, fact_keys[i]);

        if (value)
            text_copy(member->facts[i], sizeof(member->facts[i]), value);
    }
    member->described_ns = gpugauge_now();
    gpugauge_attributes_free(attributes);
}

static unsigned number_from(const struct member *member, enum fact fact, unsigned otherwise)
{
    uint64_t number;

    return text_to_u64(member->facts[fact], 10, &number) ? (unsigned)number : otherwise;
}

static bool is_nvidias(const struct member *member)
{
    return strcmp(member->device->vendor, "nvidia") == 0;
}

static void give_free_numbers(struct survey *survey, bool to_nvidias)
{
    unsigned next = 0;

    FOR_EACH_MEMBER (member, survey) {
        if (member->device->kind != GPUGAUGE_DEVICE_GPU || member->gpu_number != UNNUMBERED ||
            is_nvidias(member) != to_nvidias)
            continue;
        while (survey_find_number(survey, next, NO_INSTANCE))
            next++;
        member->gpu_number = next;
    }
}

/* NVIDIA's GPUs keep NVML's index, even if too sick to say it. The others take what is left. */
static void number_members(struct survey *survey)
{
    FOR_EACH_MEMBER (member, survey)
        member->gpu_number = UNNUMBERED;
    FOR_EACH_MEMBER (member, survey) {
        unsigned index = number_from(member, FACT_INDEX, UNNUMBERED);

        if (is_nvidias(member) && !member->device->parent &&
            !survey_find_number(survey, index, NO_INSTANCE))
            member->gpu_number = index;
    }
    give_free_numbers(survey, true);
    give_free_numbers(survey, false);
    FOR_EACH_MEMBER (member, survey) {
        const struct gpugauge_device *device = member->device;
        const struct member *parent = survey_find(survey, device->parent);

        if (parent) {
            member->gpu_number = parent->gpu_number;
            member->instance_number =
                number_from(member, FACT_MIG_INSTANCE, device->partition_index);
        }
    }
}

void survey_list_members(struct survey *survey, struct gpugauge_context *context,
                         const struct survey *earlier)
{
    struct device_list devices = { 0 };

    must_succeed(context_list_devices(context, &devices));
    survey->members = must(calloc(devices.count + 1, sizeof(*survey->members)));
    survey->member_count = devices.count;
    for (size_t i = 0; i < devices.count; i++) {
        const struct member *known = survey_find(earlier, devices.items[i]);
        struct member *member = &survey->members[i];

        *member = known ? *known : (struct member){ .device = devices.items[i] };
        member->process_count = -1;
        if (!member->described_ns || gpugauge_now() - member->described_ns > FACTS_LIFETIME)
            describe(member);
    }
    device_list_clear(&devices);
    number_members(survey);
}

struct member *survey_find(const struct survey *survey, const struct gpugauge_device *device)
{
    FOR_EACH_MEMBER (member, survey) {
        if (member->device == device)
            return member;
    }
    return NULL;
}

struct member *survey_find_number(const struct survey *survey, uint64_t gpu, uint64_t instance)
{
    FOR_EACH_MEMBER (member, survey) {
        if (member->gpu_number == gpu && gpu != UNNUMBERED &&
            instance == (member->device->parent ? member->instance_number : NO_INSTANCE))
            return member;
    }
    return NULL;
}

static void free_labels(struct tenant *tenant)
{
    buffer_free(&tenant->labels);
    buffer_free(&tenant->dcgm_labels);
}

void survey_add_tenant(struct survey *survey, struct tenant tenant)
{
    FOR_EACH_TENANT (other, survey) {
        if (other->device == tenant.device && buffer_equals(&other->labels, &tenant.labels)) {
            free_labels(&tenant);
            return;
        }
    }
    must_succeed(ARRAY_RESERVE(survey->tenants, survey->tenant_capacity, survey->tenant_count + 1));
    survey->tenants[survey->tenant_count++] = tenant;
}

void survey_copy_members(struct survey *survey, const struct survey *from)
{
    size_t size = (from->member_count + 1) * sizeof(*from->members);

    survey->members = memcpy(must(realloc(survey->members, size)), from->members, size);
    survey->member_count = from->member_count;
}

void survey_clear_tenants(struct survey *survey)
{
    while (survey->tenant_count > 0)
        free_labels(&survey->tenants[--survey->tenant_count]);
    FOR_EACH_MEMBER (member, survey)
        member->process_count = -1;
    survey->kubelet_answered = false;
}

void survey_clear(struct survey *survey)
{
    survey_clear_tenants(survey);
    free(survey->tenants);
    free(survey->members);
    *survey = (struct survey){ 0 };
}

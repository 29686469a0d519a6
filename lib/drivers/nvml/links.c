#include "drivers/nvml/links.h"

#include "drivers/nvml/getters.h"
#include "os/text.h"

enum { MOST_LINK_CHANNELS = NV_NVLINK_MAX_LINKS * 8 };

static uint64_t bit(uint64_t link)
{
    return UINT64_C(1) << link;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is declared here. */
#define FOR_EACH_LINK(link, links)                              \
    for (unsigned link = 0; link < NV_NVLINK_MAX_LINKS; link++) \
        if ((links)&bit(link))
/* NOLINTEND(bugprone-macro-parentheses) */

static int count_by_state(struct nvml_gpu *gpu, int64_t *count)
{
    union nvml_output state;
    int status = GPUGAUGE_OK;

    for (*count = 0; *count < NV_NVLINK_MAX_LINKS; ++*count) {
        if ((status = nvml_gpu_get(gpu, CALL_LINK_STATE, (unsigned)*count, &state)))
            break;
    }
    return status == GPUGAUGE_E_UNSUPPORTED ? GPUGAUGE_OK : status;
}

int nvml_links_count(struct nvml_gpu *gpu, unsigned *count)
{
    unsigned fixed = gpu->session->vendor->link_count;
    int64_t number = fixed ? (int)fixed : gpu->link_count;
    int status = number >= 0 ? GPUGAUGE_OK
                             : nvml_gpu_get_field(gpu, NV_FI_DEV_NVLINK_LINK_COUNT, 0, &number);

    if (status == GPUGAUGE_E_UNSUPPORTED)
        status = count_by_state(gpu, &number);
    if (!status && (number < 0 || number > NV_NVLINK_MAX_LINKS))
        status = GPUGAUGE_E_INVALID;
    if (!status)
        gpu->link_count = (int)number;
    *count = status ? 0 : (unsigned)number;
    return status;
}

/* "switch", an address, or "" if the driver knows of nothing at the other end. */
static void find_peer(struct nvml_gpu *gpu, unsigned link, char peer[PCI_TEXT_SIZE])
{
    union nvml_output output;

    peer[0] = '\0';
    if (!nvml_gpu_get(gpu, CALL_LINK_PEER_TYPE, link, &output) &&
        output.u32[0] == NV_NVLINK_DEVICE_TYPE_SWITCH)
        text_copy(peer, PCI_TEXT_SIZE, "switch");
    else if (!nvml_gpu_get(gpu, CALL_LINK_PEER, link, &output) &&
             (output.pci_info.domain != 0 || output.pci_info.bus != 0))
        nvml_pci_get_address(&output.pci_info, peer); /* All ones, for none, is no address. */
}

struct link_answer {
    int status;
    int64_t number;
};

/* One field of each of `links`, in one call. */
static void ask_links(struct nvml_gpu *gpu, unsigned field, uint64_t links,
                      struct link_answer answers[NV_NVLINK_MAX_LINKS])
{
    struct nvml_field_value fields[NV_NVLINK_MAX_LINKS];
    size_t count = 0;

    FOR_EACH_LINK(link, links)
    {
        fields[count++] = (struct nvml_field_value){ .field_id = field, .scope_id = link };
    }
    if (count > 0)
        nvml_get_fields(&gpu->session->api, gpu->handle, fields, count);
    count = 0;
    FOR_EACH_LINK(link, links)
    {
        answers[link].status = nvml_gpu_check_field(gpu, &fields[count++], &answers[link].number);
    }
}

/* From the field's state, or where that is lacking the getter's, to 1 for up and 0 for down. */
static void settle_state(struct nvml_gpu *gpu, unsigned link, struct link_answer *state)
{
    union nvml_output output;

    if (state->status == GPUGAUGE_E_UNSUPPORTED) {
        state->status = nvml_gpu_get(gpu, CALL_LINK_STATE, link, &output);
        state->number = output.u32[0];
    }
    if (state->status)
        return;
    if ((uint64_t)state->number > NV_NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED)
        state->status = GPUGAUGE_E_INVALID;
    state->number =
        state->number == NV_NVLINK_STATE_ACTIVE || state->number == NV_NVLINK_STATE_SLEEP;
}

/* One that was down before we came is told from a spare by having carried data. */
static void look_for_traffic(struct nvml_gpu *gpu, uint64_t links)
{
    static const unsigned counters[] = { NV_FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
                                         NV_FI_DEV_NVLINK_COUNT_RCV_BYTES };
    struct link_answer received[NV_NVLINK_MAX_LINKS];

    for (size_t i = 0; i < ARRAY_LEN(counters); i++) {
        links &= ~gpu->wired_links;
        ask_links(gpu, counters[i], links, received);
        FOR_EACH_LINK(link, links)
        {
            if (!received[link].status && received[link].number > 0)
                gpu->wired_links |= bit(link);
        }
    }
}

/* MIG turns off a GPU's links, and so those of its peers that lead there. */
static bool is_mig_anywhere(const struct nvml_session *session)
{
    FOR_EACH_GPU(gpu, session->gpus)
    {
        if (gpu->in_mig_mode)
            return true;
    }
    return false;
}

/* The state of each of `links`. It notes those that are wired; a spare is unsupported. */
static int survey(struct nvml_gpu *gpu, uint64_t links,
                  struct link_answer states[NV_NVLINK_MAX_LINKS])
{
    uint64_t down = 0;

    ask_links(gpu, NV_FI_DEV_NVLINK_GET_STATE, links, states);
    FOR_EACH_LINK(link, links)
    {
        settle_state(gpu, link, &states[link]);
        if (status_is_device_state(states[link].status))
            return states[link].status;
        if (!states[link].status)
            *(states[link].number ? &gpu->wired_links : &down) |= bit(link);
    }
    if (is_mig_anywhere(gpu->session))
        gpu->wired_links &= ~down;
    else
        look_for_traffic(gpu, down);
    FOR_EACH_LINK(link, down & ~gpu->wired_links)
    {
        states[link].status = GPUGAUGE_E_UNSUPPORTED;
    }
    return GPUGAUGE_OK;
}

static uint64_t links_of(struct channel *const *channels, size_t count)
{
    uint64_t links = 0;

    for (size_t i = 0; i < count; i++)
        links |= bit(channels[i]->key);
    return links;
}

int nvml_links_read_states(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    struct link_answer states[NV_NVLINK_MAX_LINKS] = { 0 };
    int status = survey(gpu, links_of(channels, count), states);

    for (size_t i = 0; !status && i < count; i++) {
        const struct link_answer *state = &states[channels[i]->key];

        if (state->status)
            channel_fail(channels[i], state->status);
        else
            channel_set_integer(channels[i], (uint64_t)state->number);
    }
    return status;
}

int nvml_links_read_fields(struct nvml_gpu *gpu, struct channel *const *channels, size_t count)
{
    struct link_answer states[NV_NVLINK_MAX_LINKS] = { 0 };
    struct channel *wired[MOST_LINK_CHANNELS];
    size_t wired_count = 0;
    int status = survey(gpu, links_of(channels, count) & ~gpu->wired_links, states);

    if (status)
        return status;
    for (size_t i = 0; i < MIN(count, MOST_LINK_CHANNELS); i++) {
        if (states[channels[i]->key].status)
            channel_fail(channels[i], states[channels[i]->key].status);
        else
            wired[wired_count++] = channels[i];
    }
    return nvml_getters_read(gpu, wired, wired_count);
}

uint64_t nvml_links_find_ports(struct nvml_gpu *gpu, struct nvml_gpu *peer)
{
    /* The call takes no capacity. The vendor passes 6. */
    unsigned ports[64] = { 0 };
    unsigned peer_ports[64];
    unsigned count = 0;
    uint64_t mask = 0;

    if (peer == gpu || !peer->attached || peer->probe == ERRAND_STUCK ||
        NVML_TRY(gpu->session->api.get_ixlinks, gpu->handle, peer->handle, &count, ports,
                 peer_ports) ||
        count > NV_NVLINK_MAX_LINKS)
        return 0;
    for (unsigned i = 0; i < count; i++)
        mask |= ports[i] < NV_NVLINK_MAX_LINKS ? bit(ports[i]) : 0;
    return mask;
}

void nvml_links_describe(struct nvml_gpu *gpu, struct gpugauge_attributes *attributes)
{
    char peers[NV_NVLINK_MAX_LINKS][PCI_TEXT_SIZE] = { 0 };
    struct link_answer states[NV_NVLINK_MAX_LINKS];
    unsigned count;

    nvml_links_count(gpu, &count);
    FOR_EACH_GPU(peer, gpu->session->gpus)
    {
        uint64_t ports = nvml_links_find_ports(gpu, peer) & (bit(count) - 1);

        gpu->wired_links |= ports;
        FOR_EACH_LINK(link, ports)
        {
            text_copy(peers[link], PCI_TEXT_SIZE, peer->identity.pci);
        }
    }
    survey(gpu, (bit(count) - 1) & ~gpu->wired_links, states);
    if (gpu->wired_links)
        attributes_add(attributes, "link.type", "%s", gpu->session->vendor->link_type);
    FOR_EACH_LINK(link, gpu->wired_links)
    {
        char key[32];

        if (!peers[link][0])
            find_peer(gpu, link, peers[link]);
        text_format(key, sizeof(key), "link.%u.peer", link);
        attributes_add(attributes, key, "%s", peers[link]);
    }
}

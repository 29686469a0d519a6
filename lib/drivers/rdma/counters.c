/*
 * A port's counters. Every read here is a query to the NIC's firmware, so all of them are on the
 * slow lane, and binding looks only at which files there are.
 */
#include <stdlib.h>
#include <string.h>

#include "drivers/rdma/nic.h"
#include "os/clock.h"
#include "os/text.h"

#define TRAFFIC_PERIOD (100 * MILLISECOND)
#define COUNTER_PERIOD SECOND

enum { NUMBER_SIZE = 32 };

/* Text such as "N/A (no PMA)" means that the port has no such counter. */
static int parse_count(const char *text, uint64_t *count)
{
    if (*text < '0' || *text > '9')
        return *text == '-' ? GPUGAUGE_E_INVALID : GPUGAUGE_E_UNSUPPORTED;
    return text_to_u64(text, 10, count) && *count != UINT64_MAX ? GPUGAUGE_OK : GPUGAUGE_E_INVALID;
}

/* Where one of InfiniBand's standard counters sticks, or 0 for any other. */
static uint64_t find_ceiling(const char *directory, const char *name)
{
    static const struct {
        const char *name;
        unsigned bits;
    } widths[] = {
        /* These four have 64 bits on all but old hardware, and only pass by this value. */
        { "port_xmit_data", 32 },
        { "port_rcv_data", 32 },
        { "port_xmit_packets", 32 },
        { "port_rcv_packets", 32 },

        { "port_xmit_wait", 32 },
        { "symbol_error", 16 },
        { "port_rcv_errors", 16 },
        { "port_rcv_remote_physical_errors", 16 },
        { "port_rcv_switch_relay_errors", 16 },
        { "port_xmit_discards", 16 },
        { "VL15_dropped", 16 },
        { "link_downed", 8 },
        { "link_error_recovery", 8 },
        { "port_xmit_constraint_errors", 8 },
        { "port_rcv_constraint_errors", 8 },
        { "local_link_integrity_errors", 4 },
        { "excessive_buffer_overrun_errors", 4 },
    };

    for (size_t i = 0; strcmp(directory, "counters") == 0 && i < ARRAY_LEN(widths); i++) {
        if (strcmp(name, widths[i].name) == 0)
            return (UINT64_C(1) << widths[i].bits) - 1;
    }
    return 0;
}

/* ---- Traffic in bytes ------------------------------------------------------------------------ */

/* The files that add up to a port's traffic. */
struct traffic_recipe {
    const char *directory;
    const char *parts[DIRECTION_COUNT][TRAFFIC_PARTS];
    uint64_t unit_bytes;
};

/* The first that a port has is used: `counters` exists even where it is narrow or unreadable. */
static const struct traffic_recipe recipes[] = {
    /* ionic */
    { "hw_counters",
      { { "tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes" },
        { "rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes" } },
      1 },
    /* bnxt_re and efa */
    { "hw_counters", { { "tx_bytes" }, { "rx_bytes" } }, 1 },
    /* erdma, in the kernel and as Alibaba ships it */
    { "hw_counters", { { "tx_bytes_cnt" }, { "rx_bytes_cnt" } }, 1 },
    { "hw_counters", { { "hw_tx_bytes_cnt" }, { "hw_rx_bytes_cnt" } }, 1 },
    /* irdma */
    { "hw_counters", { { "ip4OutOctets", "ip6OutOctets" }, { "ip4InOctets", "ip6InOctets" } }, 1 },
    /* InfiniBand counts words of four bytes, whatever the width of the link. */
    { "counters_ext", { { "port_xmit_data_64" }, { "port_rcv_data_64" } }, 4 },
    { "counters", { { "port_xmit_data" }, { "port_rcv_data" } }, 4 },
};

static int read_bytes(const struct nic *nic, struct port *port, enum direction direction,
                      const struct traffic_recipe *recipe, int64_t now, uint64_t *bytes)
{
    *bytes = 0;
    for (size_t i = 0; i < TRAFFIC_PARTS && recipe->parts[direction][i]; i++) {
        char text[NUMBER_SIZE];
        uint64_t part;
        int status = nic_reread(nic, &port->traffic[direction][i], now, text, sizeof(text));

        if (status || (status = parse_count(text, &part)))
            return status;
        /* A counter that is stuck would pass for an idle port. */
        if (part > 0 && part == find_ceiling(recipe->directory, recipe->parts[direction][i]))
            return GPUGAUGE_E_INVALID;
        if (__builtin_mul_overflow(part, recipe->unit_bytes, &part) ||
            __builtin_add_overflow(*bytes, part, bytes))
            return GPUGAUGE_E_INVALID;
    }
    return GPUGAUGE_OK;
}

static enum direction direction_of(enum metric_id metric)
{
    return metric == METRIC_RDMA_TRANSMIT ? TRANSMIT : RECEIVE;
}

static int read_traffic(struct source *source, int64_t now, struct channel *const *channels,
                        size_t count)
{
    struct nic *nic = CONTAINER_OF(source, struct nic, traffic_source);

    for (size_t i = 0; i < count; i++) {
        struct channel *channel = channels[i];
        uint64_t bytes;
        int status =
            read_bytes(nic, &nic->ports[channel->key], direction_of(channel->reading.metric->id),
                       channel->data, now, &bytes);

        if (status == GPUGAUGE_E_LOST)
            return status;
        if (status)
            channel_fail(channel, status);
        else
            channel_set_integer(channel, bytes);
        channel->reading.time_ns = gpugauge_now(); /* Rates need each query's own time. */
    }
    return GPUGAUGE_OK;
}

static bool try_recipe(const struct nic *nic, struct port *port, enum direction direction,
                       const struct traffic_recipe *recipe)
{
    for (size_t i = 0; i < TRAFFIC_PARTS && recipe->parts[direction][i]; i++) {
        char *path = port->traffic[direction][i].path;

        text_format(path, NIC_PATH_SIZE, "ports/%s/%s/%s", port->name, recipe->directory,
                    recipe->parts[direction][i]);
        if (!nic_has(nic, path))
            return false;
    }
    return true;
}

int nic_bind_traffic(struct nic *nic, struct binding *binding)
{
    const struct traffic_recipe *end = recipes + ARRAY_LEN(recipes);

    if (!nic->traffic_source.read)
        nic->traffic_source = (struct source){ "traffic", TRAFFIC_PERIOD, LANE_SLOW, read_traffic };
    for (size_t i = 0; i < nic->port_count; i++) {
        struct port *port = &nic->ports[i];
        const struct traffic_recipe *recipe = recipes;

        while (recipe < end && !try_recipe(nic, port, direction_of(binding->metric), recipe))
            recipe++;
        if (recipe < end && !binding_add(binding, &nic->traffic_source, port->name, recipe, i))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

/* ---- Every counter by name ------------------------------------------------------------------- */

struct counter {
    char path[NIC_PATH_SIZE];
    char instance[NIC_PATH_SIZE];
    uint64_t ceiling;

    /* The latest read, which its value and its saturation share. */
    uint64_t value;
    int status;
};

/*
 * These files are opened for each read. A node has a thousand of them, which would use up the host
 * program's descriptors, and opening costs far less than the query.
 */
static int read_counter(const struct nic *nic, struct counter *counter)
{
    char text[NUMBER_SIZE];
    int status = nic_read(nic, counter->path, text, sizeof(text));

    return status ? status : parse_count(text, &counter->value);
}

static int read_counters(struct source *source, int64_t now, struct channel *const *channels,
                         size_t count)
{
    struct nic *nic = CONTAINER_OF(source, struct nic, counter_source);

    (void)now;
    for (size_t i = 0; i < count; i++)
        nic->counters[channels[i]->key].status = GPUGAUGE_E_PENDING;
    for (size_t i = 0; i < count; i++) {
        struct counter *counter = &nic->counters[channels[i]->key];

        if (counter->status == GPUGAUGE_E_PENDING)
            counter->status = read_counter(nic, counter);
        if (counter->status)
            channel_fail(channels[i], counter->status);
        else if (channels[i]->reading.metric->id == METRIC_RDMA_SATURATED)
            channel_set(channels[i], counter->value == counter->ceiling);
        else
            channel_set_integer(channels[i], counter->value);
    }
    return nic_check_presence(nic);
}

static bool is_taken(const struct nic *nic, const char *instance)
{
    for (size_t i = 0; i < nic->counter_count; i++) {
        if (strcmp(nic->counters[i].instance, instance) == 0)
            return true;
    }
    return false;
}

static int list_directory(struct nic *nic, const char *port, const char *directory,
                          size_t *capacity)
{
    char path[NIC_PATH_SIZE];
    struct listing files;

    text_format(path, sizeof(path), "ports/%s/%s", port, directory);
    if (nic_list(nic, path, &files) == GPUGAUGE_E_INVALID)
        return GPUGAUGE_E_INVALID;

    int status = ARRAY_RESERVE(nic->counters, *capacity, nic->counter_count + files.count);

    for (size_t i = 0; !status && i < files.count; i++) {
        const char *name = files.entries[i]->d_name;
        struct counter *counter = &nic->counters[nic->counter_count];

        if (strcmp(name, "lifespan") == 0) /* For how long the kernel caches the others. */
            continue;
        text_format(counter->path, NIC_PATH_SIZE, "%s/%s", path, name);
        text_format(counter->instance, NIC_PATH_SIZE, "%s.%s", port, name);
        if (is_taken(nic, counter->instance))
            text_format(counter->instance, NIC_PATH_SIZE, "%s.%s.%s", port, directory, name);
        counter->ceiling = find_ceiling(directory, name);
        nic->counter_count++;
    }
    listing_free(&files);
    return status;
}

static int list_counters(struct nic *nic)
{
    static const char *const directories[] = { "counters", "counters_ext", "hw_counters" };
    size_t capacity = 0;
    int status = GPUGAUGE_OK;

    free(nic->counters); /* Of an attempt that failed. */
    nic->counters = NULL;
    nic->counter_count = 0;
    for (size_t i = 0; i < nic->port_count; i++) {
        for (size_t k = 0; !status && k < ARRAY_LEN(directories); k++)
            status = list_directory(nic, nic->ports[i].name, directories[k], &capacity);
    }
    return status ? status : nic_check_presence(nic);
}

int nic_bind_counters(struct nic *nic, struct binding *binding)
{
    if (!nic->counter_source.read) {
        int status = list_counters(nic);

        if (status)
            return status;
        nic->counter_source =
            (struct source){ "counters", COUNTER_PERIOD, LANE_SLOW, read_counters };
    }
    for (size_t i = 0; i < nic->counter_count; i++) {
        const struct counter *counter = &nic->counters[i];

        if (binding->metric == METRIC_RDMA_SATURATED && counter->ceiling == 0)
            continue;
        if (!binding_add(binding, &nic->counter_source, counter->instance, NULL, i))
            return GPUGAUGE_E_SYSTEM;
    }
    return GPUGAUGE_OK;
}

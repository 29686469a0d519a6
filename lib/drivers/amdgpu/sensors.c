#include "drivers/amdgpu/sensors.h"

#include "drivers/amdgpu/recipe.h"
#include "model/device.h"
#include "os/clock.h"
#include "os/text.h"

/* Binding asks only which fields there are, and for that an older table will do. */
#define SHAPE_KEPT_FOR (100 * MILLISECOND)

static int read_table(struct amd_sensors *sensors)
{
    const struct gpu_metrics_layout *layouts =
        sensors->whole ? xcp_metrics_layouts : gpu_metrics_layouts;
    size_t length;
    int status = amd_gate_read(sensors->gate, &sensors->table_file, sensors->table_name, 0,
                               sensors->table_bytes, sizeof(sensors->table_bytes), &length);
    int parsed = gpu_metrics_parse(&sensors->table, layouts, sensors->table_bytes, length);

    if (!status && parsed == GPUGAUGE_E_INVALID) {
        kept_file_close(&sensors->table_file);
        status = amd_gate_suspect(sensors->gate);
    }
    sensors->table_ns = sensors->now;
    return sensors->table_status = status ? status : parsed;
}

static bool knows_shape(const struct amd_sensors *owner, int64_t now)
{
    return owner->table_ns && owner->table_status != GPUGAUGE_E_INVALID &&
           now - owner->table_ns < SHAPE_KEPT_FOR;
}

/* One read of the GPU's table serves each of its partitions once, while it is the driver's latest.
 */
static int share_table(struct amd_sensors *sensors)
{
    struct amd_sensors *whole = sensors->whole;
    bool is_fresh =
        whole->table_ns != sensors->table_ns && sensors->now - whole->table_ns < GPU_METRICS_PERIOD;

    if (!(sensors->is_binding ? knows_shape(whole, sensors->now) : is_fresh)) {
        whole->now = sensors->now;
        read_table(whole);
    }
    sensors->table = whole->table;
    gpu_metrics_narrow(&sensors->table, sensors->node.partition, sensors->node.xcd_count);
    sensors->table_ns = sensors->is_binding ? 0 : whole->table_ns;
    return sensors->table_status = whole->table_status;
}

int amd_sensors_renew_table(struct amd_sensors *sensors)
{
    sensors->table_round = sensors->round;
    if (!sensors->table_name[0])
        return share_table(sensors);
    if (sensors->is_binding && knows_shape(sensors, sensors->now))
        return sensors->table_status;
    if (read_table(sensors) != GPUGAUGE_E_UNSUPPORTED || !sensors->whole)
        return sensors->table_status;
    sensors->table_name[0] = '\0'; /* Only newer drivers give each partition a table. */
    return share_table(sensors);
}

static int begin_round(struct amd_sensors *sensors, int64_t now, bool is_binding)
{
    sensors->round++;
    sensors->now = now;
    sensors->is_binding = is_binding;
    return amd_gate_check(sensors->gate, now);
}

static int end_round(const struct amd_sensors *sensors)
{
    return sensors->borrowed && sensors->gate->state ? GPUGAUGE_E_INVALID : sensors->gate->state;
}

static int try_recipe(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                      struct gpugauge_reading *reading)
{
    if ((recipe->only & ~sensors->traits) || (recipe->unless & sensors->traits) ||
        (element > 0 && recipe->origin != ORIGIN_TABLE))
        return GPUGAUGE_E_UNSUPPORTED;
    return recipe->read(sensors, recipe, element, reading);
}

/*
 * Try recipes in turn until one gives a value. Returns the first that the device has at all, or
 * NULL; without a value, the reading has that one's status.
 */
static const struct recipe *follow(struct amd_sensors *sensors, const struct recipe *recipe,
                                   unsigned element, struct gpugauge_reading *reading)
{
    const struct recipe *first = NULL;
    int absence = GPUGAUGE_E_UNSUPPORTED;

    for (; recipe->read; recipe++) {
        int status = try_recipe(sensors, recipe, element, reading);

        if (!status)
            return first ? first : recipe;
        if (!first && status != GPUGAUGE_E_UNSUPPORTED) {
            first = recipe;
            absence = status;
        }
    }
    reading_fail(reading, absence);
    return first;
}

static int read_source(struct source *source, int64_t now, struct channel *const *channels,
                       size_t count)
{
    struct amd_sensors *sensors = CONTAINER_OF(source, struct sensor_source, source)->sensors;

    if (channels[0]->reading.device->retired)
        return GPUGAUGE_E_LOST;
    if (begin_round(sensors, now, false))
        return end_round(sensors);
    for (size_t i = 0; i < count; i++) {
        const struct recipe *recipe = channels[i]->data;
        struct gpugauge_reading *reading = &channels[i]->reading;
        unsigned element = (unsigned)channels[i]->key;
        int status = recipe->read(sensors, recipe, element, reading);

        if (!status)
            continue;
        /* The device had this value, so its absence is a fault and no lack of support. */
        follow(sensors, recipe + 1, element, reading);
        if (reading->status)
            reading_fail(reading, status == GPUGAUGE_E_UNSUPPORTED ? GPUGAUGE_E_INVALID : status);
    }
    return end_round(sensors);
}

static unsigned count_elements(struct amd_sensors *sensors, const struct quantity *quantity)
{
    unsigned count = 1;

    for (const struct recipe *recipe = quantity->recipes; quantity->each && recipe->read;
         recipe++) {
        if (recipe->origin == ORIGIN_TABLE && !amd_sensors_fetch_table(sensors))
            count = MAX(count, sensors->table.layout.places[recipe->field].count);
    }
    return count;
}

static int add_channel(struct amd_sensors *sensors, struct binding *binding,
                       const struct quantity *quantity, const struct recipe *recipe,
                       unsigned element)
{
    const struct field_place *place = &sensors->table.layout.places[recipe->field];
    char numbered[32];

    if (quantity->each)
        text_format(numbered, sizeof(numbered), "%s%u", quantity->instance, element);

    struct channel *channel =
        binding_add(binding, &sensors->sources[recipe->origin].source,
                    quantity->each ? numbered : quantity->instance, recipe, element);

    if (!channel)
        return GPUGAUGE_E_SYSTEM;
    if (catalogue[binding->metric].kind == GPUGAUGE_METRIC_COUNTER && place->width == 4)
        channel->wraps_at = recipe_scale(recipe, 0x1p32);
    return GPUGAUGE_OK;
}

/* Sets `*in_doubt` if a broken table may be hiding the quantity. */
static int bind_quantity(struct amd_sensors *sensors, struct binding *binding,
                         const struct quantity *quantity, bool *in_doubt)
{
    struct gpugauge_reading probe = { .metric = &catalogue[binding->metric] };
    unsigned count = count_elements(sensors, quantity);
    int status = GPUGAUGE_OK;

    for (unsigned element = 0; !status && element < count; element++) {
        const struct recipe *recipe = follow(sensors, quantity->recipes, element, &probe);

        if (recipe && probe.status && recipe->origin == ORIGIN_TABLE && sensors->table_status)
            *in_doubt = true;
        else if (recipe)
            status = add_channel(sensors, binding, quantity, recipe, element);
    }
    return status;
}

int amd_sensors_bind(struct amd_sensors *sensors, struct binding *binding)
{
    const struct quantity *quantity = amd_quantities[binding->metric];
    bool in_doubt = false;
    int status = GPUGAUGE_OK;

    if (!quantity)
        return GPUGAUGE_E_UNSUPPORTED;
    if (begin_round(sensors, gpugauge_now(), true))
        return end_round(sensors);
    for (; !status && quantity->recipes; quantity++)
        status = bind_quantity(sensors, binding, quantity, &in_doubt);
    if (!status)
        status = end_round(sensors);
    return !status && in_doubt && binding->count == 0 ? sensors->table_status : status;
}

int amd_sensors_probe(struct amd_sensors *sensors, enum metric_id metric, double *value)
{
    struct gpugauge_reading reading = { .metric = &catalogue[metric] };

    if (!begin_round(sensors, gpugauge_now(), true))
        follow(sensors, amd_quantities[metric]->recipes, 0, &reading);
    *value = reading.value;
    return sensors->gate->state ? end_round(sensors) : reading.status;
}

void amd_sensors_init(struct amd_sensors *sensors, struct amd_gate *gate, unsigned traits,
                      const struct kfd_node *node)
{
    static const struct source sources[ORIGIN_COUNT] = {
        [ORIGIN_TABLE] = { "gpu_metrics", GPU_METRICS_PERIOD, LANE_FAST, read_source },
        [ORIGIN_FILE] = { "amdgpu sensors", 4 * GPU_METRICS_PERIOD, LANE_FAST, read_source },
        [ORIGIN_SETTING] = { "amdgpu settings", SECOND, LANE_FAST, read_source },
    };

    sensors->gate = gate;
    sensors->traits = traits;
    if (node)
        sensors->node = *node;
    for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++)
        sensors->sources[origin] = (struct sensor_source){ sources[origin], sensors };
    text_copy(sensors->table_name, sizeof(sensors->table_name), "gpu_metrics");
}

void amd_sensors_init_partition(struct amd_sensors *sensors, struct amd_sensors *whole,
                                const struct kfd_node *node)
{
    amd_sensors_init(sensors, whole->gate, whole->traits | CHIP_PARTITION, node);
    sensors->whole = whole;
    text_format(sensors->table_name, sizeof(sensors->table_name),
                DRM_CLASS "/renderD%u/device/xcp/xcp_metrics", node->render_minor);
}

void amd_sensors_close(struct amd_sensors *sensors)
{
    for (enum sensor_file_id id = 0; id < FILE_COUNT; id++)
        kept_file_close(&sensors->files[id].kept);
    kept_file_close(&sensors->table_file);
    if (sensors->link_visit)
        pci_link_close(&sensors->link);
}

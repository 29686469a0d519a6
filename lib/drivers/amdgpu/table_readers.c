/* Recipes' readers for the firmware's table. */
#include "drivers/amdgpu/recipe.h"
#include "os/util.h"

static inline int fetch(struct amd_sensors *sensors, enum field field, unsigned element,
                        uint64_t *bits)
{
    int status = amd_sensors_fetch_table(sensors);

    if (status)
        return status;
    return gpu_metrics_get(&sensors->table, field, element, bits) ? GPUGAUGE_OK
                                                                  : GPUGAUGE_E_UNSUPPORTED;
}

int amd_read_field(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                   struct gpugauge_reading *reading)
{
    const struct field_place *place = &sensors->table.layout.places[recipe->field];
    uint64_t bits;
    int status = fetch(sensors, recipe->field, element, &bits);

    if (status)
        return status;

    double raw =
        field_is_negative(place, bits) ? -(double)(-bits & field_mask(place)) : (double)bits;

    return recipe_answer(reading, recipe_scale(recipe, raw));
}

/* For sensors whose absence the firmware marks with 0. */
int amd_read_nonzero_field(struct amd_sensors *sensors, const struct recipe *recipe,
                           unsigned element, struct gpugauge_reading *reading)
{
    uint64_t bits;

    if (!fetch(sensors, recipe->field, element, &bits) && bits == 0)
        return GPUGAUGE_E_UNSUPPORTED;
    return amd_read_field(sensors, recipe, element, reading);
}

/* For counts that may pass 2^53. */
int amd_read_exact_field(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                         struct gpugauge_reading *reading)
{
    uint64_t count;
    int status = fetch(sensors, recipe->field, element, &count);

    if (status)
        return status;
    if (__builtin_mul_overflow(count, (uint64_t)recipe->times, &count))
        return GPUGAUGE_E_INVALID;
    reading_set_integer(reading, count);
    return reading->status;
}

/* Over the elements that are reported. A 0 is a gated die, and counts. */
int amd_read_field_mean(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                        struct gpugauge_reading *reading)
{
    uint64_t bits;
    uint64_t sum = 0;
    uint64_t largest = 0;
    int status;

    for (; !(status = fetch(sensors, recipe->field, element, &bits)); element++) {
        sum += bits;
        largest = MAX(largest, bits);
    }
    if (element == 0)
        return status;
    if (recipe_scale(recipe, (double)largest) > reading->metric->max)
        return GPUGAUGE_E_INVALID;
    return recipe_answer(reading, recipe_scale(recipe, (double)sum) / element);
}

/* Before MI200 the counter is frozen, erratic or in another unit. Revision 1.4 came after. */
int amd_read_energy(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                    struct gpugauge_reading *reading)
{
    bool known_chip = sensors->traits & CHIP_ENERGY;

    if (!known_chip && (amd_sensors_fetch_table(sensors) || sensors->table.layout.content < 4))
        return GPUGAUGE_E_UNSUPPORTED;
    return amd_read_nonzero_field(sensors, recipe, element, reading);
}

int amd_read_apu_activity(struct amd_sensors *sensors, const struct recipe *recipe,
                          unsigned element, struct gpugauge_reading *reading)
{
    uint64_t activity = 0;
    int status = fetch(sensors, recipe->field, element, &activity);
    bool in_hundredths = sensors->table.layout.format == 2
                             ? !(sensors->traits & CHIP_VAN_GOGH)
                             : sensors->traits & CHIP_ACTIVITY_IN_HUNDREDTHS;

    return status ? status : recipe_answer(reading, (double)activity / (in_hundredths ? 1e4 : 1e2));
}

int amd_read_xcd_busy(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                      struct gpugauge_reading *reading)
{
    uint64_t percent;
    int status = amd_sensors_fetch_table(sensors);

    if (status)
        return status;
    if (!gpu_metrics_get_xcd_busy(&sensors->table, element, &percent))
        return GPUGAUGE_E_UNSUPPORTED;
    return recipe_answer(reading, recipe_scale(recipe, (double)percent));
}

/* Partitions may share an engine, so where each has a record, the engines are theirs to report. */
int amd_read_engine_busy(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                         struct gpugauge_reading *reading)
{
    uint64_t partitions;

    if (!fetch(sensors, FIELD_PARTITION_COUNT, 0, &partitions) && partitions > 1)
        return GPUGAUGE_E_UNSUPPORTED;
    return amd_read_field(sensors, recipe, element, reading);
}

int amd_read_link_up(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                     struct gpugauge_reading *reading)
{
    uint64_t state;
    int status = fetch(sensors, recipe->field, element, &state);

    if (status)
        return status;
    return state > 1 ? GPUGAUGE_E_UNSUPPORTED : recipe_answer(reading, (double)state);
}

/* The MI400 has one number in place of the list, and that sums rates in GB/s, not kilobytes. */
int amd_read_link_bytes(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                        struct gpugauge_reading *reading)
{
    if (!amd_sensors_fetch_table(sensors) && sensors->table.layout.places[recipe->field].count == 1)
        return GPUGAUGE_E_UNSUPPORTED;
    return amd_read_exact_field(sensors, recipe, element, reading);
}

int amd_read_link_speed(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                        struct gpugauge_reading *reading)
{
    uint64_t lanes;
    uint64_t gigabits;
    int status = amd_read_link_up(sensors, recipe, element, reading);

    if (status || (status = fetch(sensors, FIELD_XGMI_WIDTH, 0, &lanes)) ||
        (status = fetch(sensors, FIELD_XGMI_SPEED, 0, &gigabits)))
        return status;
    return recipe_answer(reading, recipe_scale(recipe, (double)lanes * (double)gigabits));
}

static bool is_near_hotspot_limit(struct amd_sensors *sensors)
{
    enum { MARGIN = 5, LOWEST_LIMIT = 100 };
    const struct sensor_file *file;
    uint64_t degrees;
    int64_t limit = amd_sensors_fetch_file(sensors, FILE_HOTSPOT_SLOWDOWN, &file)
                        ? LOWEST_LIMIT
                        : file->number / 1000;

    return !fetch(sensors, FIELD_HOTSPOT_TEMPERATURE, 0, &degrees) &&
           (int64_t)degrees >= limit - MARGIN;
}

/* The argument has the bits of the cause. */
int amd_read_throttle_bits(struct amd_sensors *sensors, const struct recipe *recipe,
                           unsigned element, struct gpugauge_reading *reading)
{
    const uint64_t hotspot = UINT64_C(1) << 36;
    uint64_t bits;
    int status = fetch(sensors, recipe->field, element, &bits);

    if (status)
        return status;
    bits &= recipe->argument;
    if (bits == hotspot && (sensors->traits & CHIP_RDNA3_ON) && !is_near_hotspot_limit(sensors))
        bits = 0;
    return recipe_answer(reading, bits != 0);
}

static int fetch_residency(struct amd_sensors *sensors, enum field field, uint64_t *ticks)
{
    int status = fetch(sensors, field, 0, ticks);

    if (!status && sensors->residency_round != sensors->round) {
        residency_update(&sensors->residency, &sensors->table);
        sensors->residency_round = sensors->round;
    }
    return status;
}

int amd_read_limit_state(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                         struct gpugauge_reading *reading)
{
    uint64_t ticks;
    int status = fetch_residency(sensors, recipe->field, &ticks);

    (void)element;
    if (status || !sensors->residency.judged)
        return status ? status : GPUGAUGE_E_PENDING;
    return recipe_answer(reading, sensors->residency.in_force[recipe->field - FIELD_POWER_TICKS]);
}

int amd_read_limit_time(struct amd_sensors *sensors, const struct recipe *recipe, unsigned element,
                        struct gpugauge_reading *reading)
{
    uint64_t ticks;
    int status = fetch(sensors, FIELD_TICKS, element, &ticks); /* Else their length is unknown. */

    if (status || (status = fetch_residency(sensors, recipe->field, &ticks)))
        return status;
    if (recipe->field == FIELD_SOCKET_HEAT_TICKS)
        ticks += sensors->residency.other_heat;
    ticks &= field_mask(&sensors->table.layout.places[recipe->field]);
    return recipe_answer(reading, recipe_scale(recipe, (double)ticks));
}

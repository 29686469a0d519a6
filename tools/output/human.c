#include "output/human.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>

#include "model/device.h"
#include "os/clock.h"
#include "os/text.h"

/* For each unit, from large to small. */
static const struct scale scales[] = {
    { UNIT_WATTS, 1e4, 1e3, " kW", 3 },
    { UNIT_WATTS, 0, 1, " W", 2 },
    { UNIT_JOULES, 3.6e5, 3.6e6, " kWh", 3 },
    { UNIT_JOULES, 1e4, 1e3, " kJ", 3 },
    { UNIT_JOULES, 1, 1, " J", 3 },
    { UNIT_JOULES, 1e-3, 1e-3, " mJ", 3 },
    { UNIT_JOULES, 1e-12, 1e-6, " uJ", 3 },
    { UNIT_JOULES, 0, 1, " J", 1 },
    { UNIT_VOLTS, 0, 1, " V", 3 },
    { UNIT_CELSIUS, 0, 1, " C", 0 },
    { UNIT_RPM, 0, 1, " rpm", 0 },
    { UNIT_HERTZ, 0, 1e6, " MHz", 0 },
    { UNIT_RATIO, 0, 1e-2, "%", 0 },
    { UNIT_SECONDS, 7200, 3600, " h", 3 },
    { UNIT_SECONDS, 600, 60, " min", 3 },
    { UNIT_SECONDS, 1, 1, " s", 3 },
    { UNIT_SECONDS, 1e-3, 1e-3, " ms", 3 },
    { UNIT_SECONDS, 1e-12, 1e-6, " us", 3 },
    { UNIT_SECONDS, 0, 1, " s", 1 },
    { UNIT_BYTES_PER_SECOND, 1e12, 1e12, " TB/s", 3 },
    { UNIT_BYTES_PER_SECOND, 1e9, 1e9, " GB/s", 3 },
    { UNIT_BYTES_PER_SECOND, 1e6, 1e6, " MB/s", 3 },
    { UNIT_BYTES_PER_SECOND, 1e3, 1e3, " kB/s", 3 },
    { UNIT_BYTES_PER_SECOND, 0, 1, " B/s", 0 },
    { UNIT_TRANSFERS_PER_SECOND, 0, 1e9, " GT/s", 2 },
    { UNIT_BYTES, 0x1p50, 0x1p50, " PiB", 3 },
    { UNIT_BYTES, 0x1p40, 0x1p40, " TiB", 3 },
    { UNIT_BYTES, 0x1p30, 0x1p30, " GiB", 3 },
    { UNIT_BYTES, 0x1p20, 0x1p20, " MiB", 3 },
    { UNIT_BYTES, 0x1p10, 0x1p10, " KiB", 3 },
    { UNIT_BYTES, 0, 1, " B", 0 },
};

const struct scale *human_get_scale(size_t index)
{
    return index < ARRAY_LEN(scales) ? &scales[index] : NULL;
}

static const struct scale *choose_scale(enum unit unit, double value)
{
    static const struct scale plain = { .size = 1, .symbol = "" };

    for (size_t i = 0; i < ARRAY_LEN(scales); i++) {
        if (scales[i].unit == unit && fabs(value) >= scales[i].from)
            return &scales[i];
    }
    return &plain;
}

static void append_number(struct label *label, const struct scale *scale, double value)
{
    double scaled = value / scale->size;
    int whole_digits = fabs(scaled) >= 100 ? 3 : fabs(scaled) >= 10 ? 2 : 1;
    int decimals = scaled == 0 ? 0 : MAX(scale->digits - whole_digits, 0);

    text_append(label->text, sizeof(label->text), "%.*f", decimals, scaled);
}

struct label human_value(enum unit unit, double value)
{
    const struct scale *scale = choose_scale(unit, value);
    struct label label = { "" };

    append_number(&label, scale, value);
    text_append(label.text, sizeof(label.text), "%s", scale->symbol);
    return label;
}

struct label human_fraction(enum unit unit, double part, double whole)
{
    struct label label = { "" };

    append_number(&label, choose_scale(unit, whole), part);
    text_append(label.text, sizeof(label.text), "/%s", human_value(unit, whole).text);
    return label;
}

struct label human_reading(const struct gpugauge_reading *reading)
{
    enum unit unit = reading->metric->unit;
    struct label label;

    if (reading->status)
        text_copy(label.text, sizeof(label.text), gpugauge_status_name(reading->status));
    else if (unit != UNIT_BYTES && metric_is_integer(reading->metric))
        text_format(label.text, sizeof(label.text), "%" PRIu64, reading->integer);
    else
        return human_value(unit, reading->value);
    return label;
}

struct label human_series(const struct gpugauge_reading *reading)
{
    struct label label;

    text_copy(label.text, sizeof(label.text), reading->metric->name);
    if (reading->instance)
        text_append(label.text, sizeof(label.text), ".%s", reading->instance);
    return label;
}

static const char *skip_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return strncasecmp(text, word, length) == 0 && text[length] == ' ' ? text + length + 1 : text;
}

struct label human_product(const struct gpugauge_device *device)
{
    static const char *const brands[] = { "GeForce", "Instinct", "Tesla" };
    const char *name = skip_word(device->name, device_physical(device)->name);
    struct label label;

    name = skip_word(name, device->vendor);
    for (size_t i = 0; i < ARRAY_LEN(brands); i++)
        name = skip_word(name, brands[i]);

    const char *memory = strstr(name, " HBM");

    text_format(label.text, sizeof(label.text), "%.*s", memory ? (int)(memory - name) : -1,
                *name ? name : "-");
    return label;
}

struct label human_owner(const struct gpugauge_process *process)
{
    struct label label;

    if (process->slurm_job)
        text_copy(label.text, sizeof(label.text), process->slurm_job);
    else if (process->pod_uid)
        text_format(label.text, sizeof(label.text), "pod %.8s", process->pod_uid);
    else
        text_format(label.text, sizeof(label.text), "%.12s",
                    process->container_id ? process->container_id : "-");
    return label;
}

static int milliseconds_of(int64_t unix_ns)
{
    return (int)(unix_ns % SECOND / MILLISECOND);
}

struct label human_utc_time(int64_t unix_ns)
{
    struct label label;
    struct tm parts;

    gmtime_r(&(time_t){ unix_ns / SECOND }, &parts);
    strftime(label.text, sizeof(label.text), "%FT%T", &parts);
    text_append(label.text, sizeof(label.text), ".%03dZ", milliseconds_of(unix_ns));
    return label;
}

struct label human_time_of_day(int64_t unix_ns)
{
    struct label label;
    struct tm parts;

    localtime_r(&(time_t){ unix_ns / SECOND }, &parts);
    strftime(label.text, sizeof(label.text), "%T", &parts);
    text_append(label.text, sizeof(label.text), ".%03d", milliseconds_of(unix_ns));
    return label;
}

static struct utsname machine;

const char *human_host(void)
{
    if (!machine.nodename[0])
        uname(&machine);
    return machine.nodename;
}

void human_set_host(const char *name)
{
    text_copy(machine.nodename, sizeof(machine.nodename), *name ? name : "unknown");
}

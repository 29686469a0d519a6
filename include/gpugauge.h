/* SPDX-License-Identifier: MIT */

/**
 * @file
 * libgpugauge: what your GPUs did, and whether you can trust the number.
 *
 * Errors. A call that can fail returns an enum gpugauge_status, writes its results only on
 * success, and leaves the cause for gpugauge_error_message(). The library never prints or exits.
 *
 * Ownership. An object that you are given as `const` is borrowed. Any other is yours to close, free
 * or release, and those calls accept NULL; elsewhere a pointer may be NULL only where its comment
 * says so. Devices and their strings live as long as their context, metrics for ever. Objects of
 * one context may be closed in any order.
 *
 * Growth. Later releases may add values to any enum, and members at the end of any struct that is
 * not called final. So keep a `default` case, and read structs through the pointers you are given.
 *
 * Threads. Threads may share a context and its devices. Other objects say what they allow.
 * In the child of a fork(), inherited objects give GPUGAUGE_E_FORKED and close harmlessly.
 *
 * Time is in nanoseconds of CLOCK_BOOTTIME.
 */

#ifndef GPUGAUGE_H
#define GPUGAUGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define GPUGAUGE_VERSION "0.1.0"

#define GPUGAUGE_MILLISECOND INT64_C(1000000)
#define GPUGAUGE_SECOND INT64_C(1000000000)

struct gpugauge_context;
struct gpugauge_device;
struct gpugauge_metric;
struct gpugauge_options;
struct gpugauge_query;
struct gpugauge_snapshot;
struct gpugauge_watch;

/** The version of the library that is running, in the form of GPUGAUGE_VERSION. */
const char *gpugauge_version(void);

/** The present, on the clock of every reading. */
int64_t gpugauge_now(void);

/* ---- Status ---------------------------------------------------------------------------------- */

enum gpugauge_status {
    GPUGAUGE_OK = 0,

    /* Why a value is absent. */
    GPUGAUGE_E_UNSUPPORTED = 1, /**< The device or its driver does not have it. */
    GPUGAUGE_E_PERMISSION = 2,  /**< This user may not read it. */
    GPUGAUGE_E_ASLEEP = 3,      /**< The device is suspended, and was left so. */
    GPUGAUGE_E_LOST = 4,        /**< The device is off the bus or being reset. */
    GPUGAUGE_E_TIMEOUT = 5,     /**< No answer came in time. */
    GPUGAUGE_E_INVALID = 6,     /**< The answer was an error, a sentinel or out of range. */
    GPUGAUGE_E_PENDING = 7,     /**< Not known yet, like a rate before its second sample. */

    /* Why else a call can fail. */
    GPUGAUGE_E_ARGUMENT = 8,  /**< The request makes no sense. */
    GPUGAUGE_E_NOT_FOUND = 9, /**< No such device, metric, file or driver. */
    GPUGAUGE_E_BUSY = 10,     /**< Someone else holds what was asked for. */
    GPUGAUGE_E_SYSTEM = 11,   /**< Out of memory, threads or descriptors, or an I/O error. */
    GPUGAUGE_E_FORKED = 12,   /**< The object belongs to the parent process. */
};

/** The word for a status in JSON and messages: "ok", "unsupported", "asleep" and so on. */
const char *gpugauge_status_name(int status);

/** The cause and the remedy of this thread's latest failure, until it calls the library again. */
const char *gpugauge_error_message(void);

/* ---- Context: the devices of one machine ----------------------------------------------------- */

/** New options, with the defaults that GPUGAUGE_ROOT and GPUGAUGE_SIMULATE give. */
int gpugauge_options_new(struct gpugauge_options **out);
void gpugauge_options_free(struct gpugauge_options *options);

/**
 * Read sys/, proc/ and dev/ under @p directory, and load only vendor libraries that are named.
 *
 * @param directory NULL for this machine.
 */
int gpugauge_options_set_root(struct gpugauge_options *options, const char *directory);

/** Use a simulated node instead of this machine. */
void gpugauge_options_set_simulated(struct gpugauge_options *options, bool simulated);

/**
 * Find the devices. A driver that is missing or broken is skipped, so there may be none.
 *
 * Blocks while a vendor's library starts, which takes seconds a card on a cold NVIDIA driver.
 *
 * @param options NULL for the defaults. Not kept.
 * @return GPUGAUGE_E_SYSTEM if memory, descriptors or threads ran out, which would hide devices.
 */
int gpugauge_context_open(const struct gpugauge_options *options, struct gpugauge_context **out);

/** Stop sampling. A thread that is stuck in a driver is abandoned after half a second. */
void gpugauge_context_close(struct gpugauge_context *context);

/** Look for drivers and devices that have appeared since. Watches take them up by themselves. */
int gpugauge_context_refresh(struct gpugauge_context *context);

/**
 * Ask whether devices may be missing from the context.
 *
 * @return GPUGAUGE_E_NOT_FOUND if it has none, or the failure of a driver that is installed and
 *         does not work. The message says what was looked for, what was found, and what to do.
 */
int gpugauge_context_check_drivers(struct gpugauge_context *context);

bool gpugauge_context_is_simulated(const struct gpugauge_context *context);

/** Convert the time of a reading to nanoseconds since 1970, by the wall clock at open. */
int64_t gpugauge_context_to_unix_time(const struct gpugauge_context *context, int64_t time_ns);

/** The devices in turn: GPUs in PCI order, each before its partitions, then NICs; then NULL. */
const struct gpugauge_device *gpugauge_context_get_device(const struct gpugauge_context *context,
                                                          size_t index);

/** Find a device by id ("gpu0", "0"), PCI address, or UUID or a unique start of one. */
int gpugauge_context_find_device(struct gpugauge_context *context, const char *name,
                                 const struct gpugauge_device **out);

/* ---- Devices --------------------------------------------------------------------------------- */

enum gpugauge_device_kind {
    GPUGAUGE_DEVICE_GPU = 0,
    GPUGAUGE_DEVICE_PARTITION = 1, /**< A MIG instance or an AMD compute partition. */
    GPUGAUGE_DEVICE_NIC = 2,
};

enum gpugauge_device_kind gpugauge_device_get_kind(const struct gpugauge_device *device);

/** "gpu0", "gpu0.1" or "mlx5_0". Visibility variables do not change it. */
const char *gpugauge_device_get_id(const struct gpugauge_device *device);

/* Each of these is NULL where it is unknown. A GPU's vendor is "amd", "nvidia" or "iluvatar". */
const char *gpugauge_device_get_vendor(const struct gpugauge_device *device);
const char *gpugauge_device_get_name(const struct gpugauge_device *device);
const char *gpugauge_device_get_uuid(const struct gpugauge_device *device);
const char *gpugauge_device_get_pci_address(const struct gpugauge_device *device);

/** The GPU of a partition, else NULL. */
const struct gpugauge_device *gpugauge_device_get_parent(const struct gpugauge_device *device);

/** Facts about a device that are text, such as "chip", "vbios" and "driver_version". */
struct gpugauge_attributes;

/** Ask the driver for a device's attributes as they are now. Blocks for a second at most. */
int gpugauge_attributes_read(const struct gpugauge_device *device,
                             struct gpugauge_attributes **out);
void gpugauge_attributes_free(struct gpugauge_attributes *attributes);

/** The keys in turn, then NULL. */
const char *gpugauge_attributes_get_key(const struct gpugauge_attributes *attributes, size_t index);

/** The value of @p key, or NULL if the device has none. */
const char *gpugauge_attributes_get(const struct gpugauge_attributes *attributes, const char *key);

/* ---- The catalogue of metrics ---------------------------------------------------------------- */

enum gpugauge_metric_kind {
    GPUGAUGE_METRIC_GAUGE = 0,
    GPUGAUGE_METRIC_COUNTER = 1, /**< Rises, except when its device or driver restarts. */
    GPUGAUGE_METRIC_EVENT = 2,   /**< Has a reading each time it happens, in watches only. */
};

/** The catalogue's rows in turn, then NULL. The order may change between releases. */
const struct gpugauge_metric *gpugauge_catalogue_get_metric(size_t index);

/** Find a metric by its name ("power_watts"), or DCGM's name or id for it, in any letter case. */
int gpugauge_catalogue_find_metric(const char *name, const struct gpugauge_metric **out);

const char *gpugauge_metric_get_name(const struct gpugauge_metric *metric);
const char *gpugauge_metric_get_help(const struct gpugauge_metric *metric);
enum gpugauge_metric_kind gpugauge_metric_get_kind(const struct gpugauge_metric *metric);

/** A base unit, such as "watts", "hertz", "bytes" or "ratio" (from 0 to 1). */
const char *gpugauge_metric_get_unit(const struct gpugauge_metric *metric);

/** What the metric has one value for each of, such as "xcd" or "fan". NULL if it has one value. */
const char *gpugauge_metric_get_instance_label(const struct gpugauge_metric *metric);

/** Whether values are whole numbers, which a reading gives exactly in `integer`. */
bool gpugauge_metric_is_integer(const struct gpugauge_metric *metric);

/* ---- Readings and snapshots ------------------------------------------------------------------ */

/** One value, or the reason that there is none. This layout is final. */
struct gpugauge_reading {
    const struct gpugauge_device *device;
    const struct gpugauge_metric *metric;
    const char *instance; /**< NULL if the metric has none, or this reading speaks for them all. */
    int64_t time_ns;      /**< When the driver answered. */
    double value;         /**< NaN unless `status` is GPUGAUGE_OK. */
    uint64_t integer;     /**< The exact value, if gpugauge_metric_is_integer(). */
    int32_t status;
    uint32_t series; /**< A small number for this device, metric and instance in this context. */
};

/** A snapshot is an array of the readings of one moment, by device, metric and instance. */
const struct gpugauge_reading *
gpugauge_snapshot_get_readings(const struct gpugauge_snapshot *snapshot);
size_t gpugauge_snapshot_get_count(const struct gpugauge_snapshot *snapshot);

/**
 * Look one value up. Never calls a driver, blocks or allocates.
 *
 * @param instance NULL for the first, or only, one.
 * @return GPUGAUGE_OK, why the value is absent, or GPUGAUGE_E_NOT_FOUND if it was not asked for.
 */
int gpugauge_snapshot_get_value(const struct gpugauge_snapshot *snapshot,
                                const struct gpugauge_device *device, const char *metric,
                                const char *instance, double *value);

/** GPUGAUGE_OK, GPUGAUGE_E_ASLEEP, _LOST or _TIMEOUT; _NOT_FOUND if it was not asked for. */
int gpugauge_snapshot_get_state(const struct gpugauge_snapshot *snapshot,
                                const struct gpugauge_device *device);

/* ---- Queries: read now ----------------------------------------------------------------------- */

/**
 * Compile devices and metrics into the fewest driver reads. Use a query from one thread at a time.
 *
 * @param devices Names for gpugauge_context_find_device(), with commas between; or "gpus",
 *                "partitions", "nics", "visible" (what CUDA or HIP could use here), "all" or NULL.
 * @param metrics Names for gpugauge_catalogue_find_metric(), with commas between; patterns such as
 *                "clock_*"; or "basic", "quick" (what answers at once) or "all". NULL is "quick".
 * @return GPUGAUGE_E_NOT_FOUND for an unknown name, or if there is no device to read;
 *         GPUGAUGE_E_ARGUMENT for a metric that is an event, which only a watch has.
 */
int gpugauge_query_open(struct gpugauge_context *context, const char *devices, const char *metrics,
                        struct gpugauge_query **out);
void gpugauge_query_close(struct gpugauge_query *query);

/**
 * Read the devices on this thread. It blocks for as long as their drivers do: for a deadline, use
 * a watch. Once every device has answered a read, later reads of "quick" metrics allocate nothing
 * and open no file.
 *
 * @param[out] snapshot Belongs to the query, until its next read.
 * @return GPUGAUGE_OK even if values are absent: each reading has its own status.
 */
int gpugauge_query_read(struct gpugauge_query *query, const struct gpugauge_snapshot **snapshot);

/* ---- Watches: sample in the background ------------------------------------------------------- */

#define GPUGAUGE_PERIOD_DEFAULT (20 * GPUGAUGE_MILLISECOND)

/** As a period: each source as often as its sensor is worth reading. */
#define GPUGAUGE_PERIOD_FASTEST INT64_C(0)

/**
 * Start sampling, at once and then every @p period_ns, but no source faster than it refreshes.
 *
 * @p devices and @p metrics are those of gpugauge_query_open(). A word such as "all" also takes in
 * the devices that gpugauge_context_refresh() finds later, so it may match none at first.
 */
int gpugauge_watch_open(struct gpugauge_context *context, const char *devices, const char *metrics,
                        int64_t period_ns, struct gpugauge_watch **out);
void gpugauge_watch_close(struct gpugauge_watch *watch);

/** Bound the history, which starts at 60 seconds and 65,536 readings. A count of 0 keeps none. */
int gpugauge_watch_set_history(struct gpugauge_watch *watch, int64_t max_age_ns, size_t max_count);

/**
 * Wait for the first round of samples, or on later calls for the next one.
 *
 * A device that does not answer delays the first round by a second, and later ones by half a
 * period at most. Any number of threads may wait.
 *
 * @return GPUGAUGE_E_TIMEOUT if @p timeout_ns, which may be INT64_MAX, passed first.
 */
int gpugauge_watch_wait(struct gpugauge_watch *watch, int64_t timeout_ns);

/**
 * The newest reading of everything watched. One that is a second overdue is GPUGAUGE_E_TIMEOUT.
 * Never calls a driver. Call it, and use its snapshot, from one thread at a time.
 *
 * @param[out] snapshot Belongs to the watch, until the next call.
 */
int gpugauge_watch_get_latest(struct gpugauge_watch *watch,
                              const struct gpugauge_snapshot **snapshot);

/** One reader's place in a history. Start from all zeros. This layout is final. */
struct gpugauge_cursor {
    uint64_t position; /**< Readings taken or dropped so far. */
    uint64_t dropped;  /**< Those that left the history before they were taken. */
};

/**
 * Copy the readings after @p cursor, in order of arrival, and move it on. Does not wait.
 * Any number of threads may read, each with its own cursor.
 */
int gpugauge_watch_read(struct gpugauge_watch *watch, struct gpugauge_cursor *cursor,
                        struct gpugauge_reading *readings, size_t capacity, size_t *count);

/**
 * A descriptor that polls as readable from when a reading arrives until gpugauge_watch_read() has
 * taken them all or gpugauge_watch_get_latest() is called. Do not read or close it.
 */
int gpugauge_watch_get_fd(struct gpugauge_watch *watch, int *fd);

/* ---- Results: what a region came to ---------------------------------------------------------- */

/* A figure that is unknown is NaN, never 0. */

/** The worst effect among a region's reasons. Higher is worse. */
enum gpugauge_verdict {
    GPUGAUGE_VERDICT_STEADY = 0,
    GPUGAUGE_VERDICT_INCONCLUSIVE = 1, /**< The sensors did not see enough to tell. */
    GPUGAUGE_VERDICT_DISTURBED = 2,    /**< Something other than the work shaped the figures. */
};

/** The verdict that a reason calls for by itself. */
enum gpugauge_effect {
    GPUGAUGE_EFFECT_NOTE = GPUGAUGE_VERDICT_STEADY,
    GPUGAUGE_EFFECT_INCONCLUSIVE = GPUGAUGE_VERDICT_INCONCLUSIVE,
    GPUGAUGE_EFFECT_DISTURBED = GPUGAUGE_VERDICT_DISTURBED,
};

enum gpugauge_energy_method {
    GPUGAUGE_ENERGY_COUNTER = 0, /**< The device's own energy counter. */
    GPUGAUGE_ENERGY_POWER = 1,   /**< Power readings, integrated. */
};

/* The words for these in JSON: "steady", "note", "counter" and so on. */
const char *gpugauge_verdict_name(enum gpugauge_verdict verdict);
const char *gpugauge_effect_name(enum gpugauge_effect effect);
const char *gpugauge_energy_method_name(enum gpugauge_energy_method method);

struct gpugauge_reason {
    const char *code;                     /**< For programs, such as "thermal_throttled". */
    const char *text;                     /**< For people: what happened, with a figure. */
    const char *remedy;                   /**< What to do about it. May be NULL. */
    const struct gpugauge_device *device; /**< NULL if it is about the whole region. */
    enum gpugauge_effect effect;
};

/** Energy of the GPUs alone. The truth lies in the interval at least 95 times in 100. */
struct gpugauge_energy {
    double joules;
    double low_joules;
    double high_joules;
    double noise_joules; /**< As much of either margin as averages out over repeats. */
    enum gpugauge_energy_method method; /**< Of a total: the counter only if every device's is. */
    bool partial;                       /**< It lacks a device, or a part of the time. */
    bool shared;                        /**< It comes from a sensor that covers other GPUs too. */
};

/** What one metric, or one instance of it, did during a region. */
struct gpugauge_statistics {
    const struct gpugauge_metric *metric;
    const char *instance; /**< NULL if the metric has none. */

    /** Fresh samples inside the region. Of an event, how often it happened. */
    uint64_t samples;

    /** With no such sample, a gauge's figures are its nearest reading, this far away. Else 0. */
    double age_seconds;

    /* Of a gauge, weighted by time. */
    double mean;
    double min;
    double max;
    double deviation; /**< The standard deviation. */

    /* Of a counter. */
    double increase;
    double rate; /**< Per second. */
};

struct gpugauge_device_result {
    const struct gpugauge_device *device;
    const struct gpugauge_energy *energy; /**< NULL if it is unknown. */

    /** In the catalogue's order. A metric that never had a value is left out. */
    const struct gpugauge_statistics *const *statistics;
    size_t statistics_count;
};

struct gpugauge_result {
    const char *name;
    int64_t begin_ns;
    int64_t end_ns;
    double seconds; /**< By the GPU's own events, where the region had them. */

    enum gpugauge_verdict verdict;
    const struct gpugauge_reason *const *reasons; /**< The worst first. */
    size_t reason_count;

    /** All the devices, with a shared sensor counted once. NULL if none has a figure. */
    const struct gpugauge_energy *energy;

    const struct gpugauge_device_result *const *devices;
    size_t device_count;

    uint64_t iterations; /**< 0 if none were given, and then the next two are unknown. */
    double seconds_per_iteration;
    const struct gpugauge_energy *energy_per_iteration;
    uint64_t iterations_needed; /**< If the region was too short for its sensors; else 0. */
};

/**
 * Look up one device's statistics. NULL if there are none.
 *
 * @param instance NULL for the first, or only, one.
 */
const struct gpugauge_statistics *
gpugauge_device_result_find(const struct gpugauge_device_result *result, const char *metric,
                            const char *instance);

/** One figure over the repeats of a region. This layout is final. */
struct gpugauge_spread {
    double mean;
    double min;
    double max;
    double deviation; /**< Of the sample: NaN until there are two repeats. */
};

/**
 * The regions of one name. Figures are for one repeat. Once any repeat has had iterations they are
 * for one iteration, and leave out the repeats that had none.
 */
struct gpugauge_summary {
    const char *name;
    uint64_t repeats;
    uint64_t iterations; /**< Of all the repeats together. */

    enum gpugauge_verdict verdict; /**< The worst of them. */
    uint64_t inconclusive_repeats;
    uint64_t disturbed_repeats;

    struct gpugauge_spread seconds;
    struct gpugauge_spread joules;

    /** The mean. Repeats narrow its interval, but not below the sensors' gain error. Or NULL. */
    const struct gpugauge_energy *energy;
};

/* ---- Meters: sample for regions -------------------------------------------------------------- */

/*
 * A region is what the GPUs did between two instants, or between two events on a stream.
 *
 * Threads may share a meter, and its regions may nest and overlap. One thread at a time uses a
 * region. Nothing here synchronises a stream, creates a CUDA or HIP context, or loads a runtime.
 */

struct gpugauge_meter;
struct gpugauge_region;

/**
 * Start sampling, and wait briefly for the first samples. Keep one meter for many regions.
 *
 * @param devices As for gpugauge_query_open(), but NULL is "visible". A partition brings its GPU.
 * @param metrics NULL, or more metrics than those that the energy and the verdict need.
 * @param period_ns GPUGAUGE_PERIOD_DEFAULT, GPUGAUGE_PERIOD_FASTEST, or up to 10 seconds.
 */
int gpugauge_meter_open(struct gpugauge_context *context, const char *devices, const char *metrics,
                        int64_t period_ns, struct gpugauge_meter **out);

/** Regions that have their result keep it until they are freed. The others fail. */
void gpugauge_meter_close(struct gpugauge_meter *meter);

/**
 * Wait for the ended regions of one name, freed or not, and summarise all of them so far.
 *
 * @return GPUGAUGE_E_TIMEOUT, or GPUGAUGE_E_NOT_FOUND if none of that name has a result.
 */
int gpugauge_meter_summarize(struct gpugauge_meter *meter, const char *name, int64_t timeout_ns,
                             struct gpugauge_summary **out);
void gpugauge_summary_free(struct gpugauge_summary *summary);

/* ---- Regions --------------------------------------------------------------------------------- */

/** Begin now, on all the meter's devices. Calls no driver. The meter remembers each @p name. */
int gpugauge_region_begin(struct gpugauge_meter *meter, const char *name,
                          struct gpugauge_region **out);

/**
 * End now or, for a region begun on a stream, after the work that is on that stream now.
 * Does not wait. If it fails, the region stays open.
 *
 * @param iterations How often the region did its work, for figures per iteration; or 0.
 */
int gpugauge_region_end(struct gpugauge_region *region, uint64_t iterations);

/**
 * Wait until the region's end has come and the sensors have reported past it.
 *
 * @param timeout_ns May be 0 or INT64_MAX. After GPUGAUGE_E_TIMEOUT you may wait again.
 * @param[out] result Belongs to the region.
 * @return GPUGAUGE_E_ARGUMENT for a region that was given no end, and GPUGAUGE_E_INVALID if one of
 *         its events reported an error.
 */
int gpugauge_region_wait(struct gpugauge_region *region, int64_t timeout_ns,
                         const struct gpugauge_result **result);

/**
 * A region that was ended still joins the summary of its name: beyond 200 a second, with its time
 * alone. One that was not is dropped, as is one that awaits an event or function of yours.
 */
void gpugauge_region_free(struct gpugauge_region *region);

/* ---- Edges on the GPU ------------------------------------------------------------------------ */

/** The copy that the process has loaded. Handles of CUDA's runtime and driver APIs both serve. */
enum gpugauge_runtime {
    GPUGAUGE_RUNTIME_CUDA = 0,
    GPUGAUGE_RUNTIME_HIP = 1,
};

/** The GPU or partition that a runtime calls @p ordinal, found by UUID or PCI address. */
int gpugauge_context_find_ordinal(struct gpugauge_context *context, enum gpugauge_runtime runtime,
                                  int ordinal, const struct gpugauge_device **out);

/**
 * Begin after the work that is on @p stream now, and measure that stream's GPU alone.
 *
 * @param stream NULL is the legacy default stream.
 * @return GPUGAUGE_E_BUSY while the stream is captured into a graph, which is left unharmed.
 */
int gpugauge_region_begin_on_stream(struct gpugauge_meter *meter, const char *name,
                                    enum gpugauge_runtime runtime, void *stream,
                                    struct gpugauge_region **out);

/**
 * Begin at an event of yours on this thread's current GPU, and measure that GPU alone.
 *
 * Record the event first, outside a graph capture: one that was never recorded seems to be done.
 * Neither record it again nor destroy it until the region has its result or is freed.
 */
int gpugauge_region_begin_at_event(struct gpugauge_meter *meter, const char *name,
                                   enum gpugauge_runtime runtime, void *event,
                                   struct gpugauge_region **out);

/** End any region at an event of yours, on the same terms. */
int gpugauge_region_end_at_event(struct gpugauge_region *region, uint64_t iterations,
                                 enum gpugauge_runtime runtime, void *event);

/**
 * For other runtimes: positive once the edge has come, 0 until then, and negative for an error.
 * The meter's thread asks it again and again, so it must not block or call this library.
 */
typedef int (*gpugauge_is_done)(void *argument);

int gpugauge_region_begin_when(struct gpugauge_meter *meter, const char *name,
                               gpugauge_is_done is_done, void *argument,
                               struct gpugauge_region **out);
int gpugauge_region_end_when(struct gpugauge_region *region, uint64_t iterations,
                             gpugauge_is_done is_done, void *argument);

/* ---- Marks: phases of a program under `gpugauge run` ----------------------------------------- */

/** Have `gpugauge run` report a region. Without it these do nothing. They need no context. */
int gpugauge_mark_begin(const char *name);
int gpugauge_mark_end(const char *name);

/* ---- Processes: who is on which GPU ---------------------------------------------------------- */

struct gpugauge_processes;

/**
 * One process on one device. What is unknown is NULL or NaN.
 * Text is as the process chose it: any bytes but NUL.
 */
struct gpugauge_process {
    const struct gpugauge_device *device;
    uint32_t pid;
    bool outside_namespace; /**< `pid` is the host's, and means nothing in this container. */
    bool graphics_only;     /**< The driver knows of no compute context. */

    int64_t uid;              /**< -1 if it is unknown. */
    const char *user;         /**< Only with GPUGAUGE_PROCESSES_USERS. */
    const char *name;         /**< The kernel's name for it, of 15 bytes at most. */
    const char *command_line; /**< Only with GPUGAUGE_PROCESSES_ARGUMENTS. */
    const char *slurm_job;
    const char *container_id;
    const char *pod_uid;

    double memory_bytes;
    double engine_seconds; /**< Since it started, on all engines but those that copy. */
    double sdma_seconds;   /**< Likewise, on those that copy. */

    /* The driver's own figure, or else the rate since the last read. Engines add up past 1. */
    double utilization_ratio;
    double sdma_ratio;
};

enum gpugauge_processes_flags {
    /** Look user names up, which may ask a directory server. */
    GPUGAUGE_PROCESSES_USERS = 1 << 0,
    /** Read command lines, which can hold secrets. */
    GPUGAUGE_PROCESSES_ARGUMENTS = 1 << 1,
    /** Also search every descriptor that this user may see, for clients that drivers omit. */
    GPUGAUGE_PROCESSES_GRAPHICS = 1 << 2,
};

/**
 * Make a list, which is empty until it is read. Use it from one thread at a time.
 *
 * @param devices As for gpugauge_watch_open(). A GPU takes in its partitions.
 * @param flags   Any of enum gpugauge_processes_flags.
 */
int gpugauge_processes_open(struct gpugauge_context *context, const char *devices, unsigned flags,
                            struct gpugauge_processes **out);
void gpugauge_processes_close(struct gpugauge_processes *processes);

/**
 * List the processes anew. All GPUs are asked at once, and get a second to answer.
 *
 * @return GPUGAUGE_OK even if some do not: see gpugauge_processes_get_status().
 */
int gpugauge_processes_read(struct gpugauge_processes *processes);

/** The processes in turn, by device and then pid; then NULL. Valid until the next read. */
const struct gpugauge_process *gpugauge_processes_get(const struct gpugauge_processes *processes,
                                                      size_t index);

/**
 * Tell a device that is idle from one that could not say.
 *
 * @return GPUGAUGE_OK, why its processes are absent, or GPUGAUGE_E_NOT_FOUND if it was not asked.
 */
int gpugauge_processes_get_status(const struct gpugauge_processes *processes,
                                  const struct gpugauge_device *device);

/* ---- Health: whether the hardware is fit for work -------------------------------------------- */

struct gpugauge_health;

/** Higher is worse. Only a fault is a reason to take a node out of service. */
enum gpugauge_severity {
    GPUGAUGE_SEVERITY_OK = 0,      /**< Of a finding: worth knowing, and harmless. */
    GPUGAUGE_SEVERITY_UNKNOWN = 1, /**< Something could not be checked. */
    GPUGAUGE_SEVERITY_WARNING = 2,
    GPUGAUGE_SEVERITY_FAULT = 3, /**< Of the hardware or its driver, never of a program. */
};

/** "ok", "unknown", "warning" or "fault". */
const char *gpugauge_severity_name(enum gpugauge_severity severity);

struct gpugauge_finding {
    const char *code;                     /**< For programs, such as "ecc_uncorrected". */
    const char *text;                     /**< For people: what was found. */
    const char *remedy;                   /**< What to do about it. May be NULL. */
    const struct gpugauge_device *device; /**< NULL if it is about the whole machine. */
    enum gpugauge_severity severity;

    /* Of events. A state that holds now has none, and 0 for each of these. */
    uint64_t count;
    int64_t time_ns; /**< Of the latest, if that is known. */
    uint64_t xid;
};

/**
 * Examine devices, and the kernel's log if this user may read it. Changes nothing, and wakes no
 * GPU. Blocks for up to five seconds if one is slow to answer.
 *
 * @param devices    As for gpugauge_watch_open(). A partition stands for its GPU. With NULL, "all"
 *                   or "gpus", it also looks for GPUs and drivers that should be there.
 * @param max_age_ns Pass over events older than this. INT64_MAX for all that the log holds.
 * @return GPUGAUGE_OK whatever it finds; GPUGAUGE_E_NOT_FOUND if there is nothing to examine.
 */
int gpugauge_health_check(struct gpugauge_context *context, const char *devices, int64_t max_age_ns,
                          struct gpugauge_health **out);
void gpugauge_health_free(struct gpugauge_health *health);

/** The devices that were examined in turn, then NULL. */
const struct gpugauge_device *gpugauge_health_get_device(const struct gpugauge_health *health,
                                                         size_t index);

/** The findings in turn, the worst first; then NULL. */
const struct gpugauge_finding *gpugauge_health_get_finding(const struct gpugauge_health *health,
                                                           size_t index);

/** The worst finding about a device, or with NULL the worst of all. */
enum gpugauge_severity gpugauge_health_get_severity(const struct gpugauge_health *health,
                                                    const struct gpugauge_device *device);

/**
 * Put a watch's reading of a GPUGAUGE_METRIC_EVENT into words, with the remedy, as far as they fit:
 * "XID 79: the GPU fell off the bus; reboot the host". @p size is at least 1.
 */
enum gpugauge_severity gpugauge_event_describe(const struct gpugauge_reading *event, char *buffer,
                                               size_t size);

/* ---- Topology: how GPUs and NICs are connected ----------------------------------------------- */

struct gpugauge_topology;

/** What PCIe traffic between two devices has to cross, from near to far. */
enum gpugauge_pcie_path {
    GPUGAUGE_PATH_SELF = 0,        /**< Nothing: they are one device, or partitions of one. */
    GPUGAUGE_PATH_SWITCH = 1,      /**< One switch at most (PIX). */
    GPUGAUGE_PATH_SWITCHES = 2,    /**< Several, but no host bridge (PXB). */
    GPUGAUGE_PATH_HOST_BRIDGE = 3, /**< One host bridge (PHB). */
    GPUGAUGE_PATH_NUMA_NODE = 4,   /**< Host bridges of one NUMA node (NODE). */
    GPUGAUGE_PATH_SYSTEM = 5,      /**< The link between NUMA nodes (SYS). */
    GPUGAUGE_PATH_UNKNOWN = 6,
};

/** The ways from one device to another. */
struct gpugauge_route {
    enum gpugauge_pcie_path pcie;
    const char *link_type; /**< "nvlink", "xgmi" or "ixlink" if such links join them, else NULL. */
    uint32_t link_count;   /**< 0 if none do, or if the driver does not say how many. */
    bool through_switch;   /**< The links lead to a switch that both are on. */
};

/**
 * Survey all the devices of a context as they are now. Blocks for a second at most.
 *
 * A device that does not answer keeps its place on the PCI bus, and loses only its links.
 * Threads may share the result. In the calls below a partition stands for its GPU.
 */
int gpugauge_topology_read(struct gpugauge_context *context, struct gpugauge_topology **out);
void gpugauge_topology_free(struct gpugauge_topology *topology);

/** NULL if either device came after the survey. */
const struct gpugauge_route *gpugauge_topology_get_route(const struct gpugauge_topology *topology,
                                                         const struct gpugauge_device *from,
                                                         const struct gpugauge_device *to);

/** -1 if it is unknown. */
int gpugauge_topology_get_numa_node(const struct gpugauge_topology *topology,
                                    const struct gpugauge_device *device);

/**
 * The NIC with the shortest PCIe path from a GPU, or NULL if no path is known. Among NICs that are
 * equally near, those with an active port come first, and are shared out evenly among the GPUs.
 */
const struct gpugauge_device *
gpugauge_topology_get_nearest_nic(const struct gpugauge_topology *topology,
                                  const struct gpugauge_device *gpu);

/* ---- The state of the clocks ----------------------------------------------------------------- */

struct gpugauge_clocks;

enum gpugauge_clock_mode {
    GPUGAUGE_CLOCK_UNKNOWN = 0,
    GPUGAUGE_CLOCK_UNLOCKED = 1,
    GPUGAUGE_CLOCK_BOOST_ENABLED = 2,
    GPUGAUGE_CLOCK_BOOST_DISABLED = 3,
    GPUGAUGE_CLOCK_LOCKED_RATED = 4, /**< At the level that the vendor rates as sustainable. */
    GPUGAUGE_CLOCK_LOCKED = 5,       /**< At a frequency, or at another of the vendor's levels. */
};

/** "unknown", "unlocked", "boost_enabled", "boost_disabled", "locked_rated" or "locked". */
const char *gpugauge_clock_mode_name(enum gpugauge_clock_mode mode);

/** Who took a gpugauge lock. */
struct gpugauge_lock_holder {
    uint32_t uid;
    uint32_t pid; /**< In the holder's own namespace, as is the next. */
    uint32_t guardian_pid;
    bool stale;         /**< Its guardian is gone: see gpugauge_clocks_unlock(). */
    int64_t time_ns;    /**< When it was taken. */
    const char *method; /**< As in struct gpugauge_locked_gpu. NULL while it is being taken. */
    double hertz;       /**< Likewise. */
};

/** What is unknown is NULL or NaN. */
struct gpugauge_clock_state {
    const struct gpugauge_device *device;
    enum gpugauge_clock_mode mode;
    int32_t status;      /**< GPUGAUGE_OK, or why the mode is unknown. */
    const char *detail;  /**< The vendor's word for the mode, or the cause of `status`. */
    double locked_hertz; /**< The ceiling in force, where the driver tells it. */

    double core_hertz;
    double core_max_hertz;
    double memory_hertz;

    /* The core clocks that it supports. Without a list, any in the range. */
    double lowest_hertz;
    double highest_hertz;
    const double *supported_hertz; /**< In rising order. */
    size_t supported_count;

    const struct gpugauge_lock_holder *holder; /**< NULL if there is no gpugauge lock. */
};

/**
 * Read the state of GPUs. Changes nothing and wakes none. Blocks for up to six seconds if one is
 * slow to answer. For NVIDIA's it loads NvPerf where that is installed, which may initialise CUDA.
 *
 * @param devices As for gpugauge_query_open(), with NULL for all. A partition stands for its GPU.
 * @return GPUGAUGE_OK even if a mode is unknown; GPUGAUGE_E_NOT_FOUND if there is no GPU.
 */
int gpugauge_clocks_read(struct gpugauge_context *context, const char *devices,
                         struct gpugauge_clocks **out);
void gpugauge_clocks_free(struct gpugauge_clocks *clocks);

/** The GPUs in turn, then NULL. */
const struct gpugauge_clock_state *gpugauge_clocks_get(const struct gpugauge_clocks *clocks,
                                                       size_t index);

/* ---- A lock on the clocks, which undoes itself ----------------------------------------------- */

struct gpugauge_lock;

/** As a frequency: the level that the vendor rates as sustainable. */
#define GPUGAUGE_LOCK_RATED 0.0

/**
 * Hold the core clocks of GPUs steady, on all of them or on none. The program gpugauge-guardian
 * makes the change, and puts the earlier state back when the lock is released or this process
 * ends, by whatever means. A forked child neither keeps the lock alive nor releases it.
 * Blocks while the guardian starts the vendor's library. Use a lock from one thread at a time.
 *
 * @param devices As for gpugauge_query_open(). NULL is the GPU that CUDA or HIP could use here, or
 *                several if a visibility variable chose them.
 * @param hertz   A whole number of megahertz, such as 1410e6; or GPUGAUGE_LOCK_RATED.
 * @return GPUGAUGE_E_BUSY if a GPU is locked already or another user runs on it;
 *         GPUGAUGE_E_ARGUMENT for a frequency that it lacks, or if the GPUs have to be named;
 *         GPUGAUGE_E_PERMISSION, under GPUGAUGE_READ_ONLY too; or GPUGAUGE_E_UNSUPPORTED.
 */
int gpugauge_lock_acquire(struct gpugauge_context *context, const char *devices, double hertz,
                          struct gpugauge_lock **out);

/**
 * Put the earlier state back, wait for that, and free the lock whatever the result. Accepts NULL.
 * After a failure the lock shows as stale.
 */
int gpugauge_lock_release(struct gpugauge_lock *lock);

/** How a lock holds one GPU. */
struct gpugauge_locked_gpu {
    const struct gpugauge_device *device;
    const char *method; /**< "nvml", "nvperf", "stable_pstate", "determinism", "range"... */
    double hertz;       /**< NaN at the rated level, whose frequency no driver tells. */
    bool ceiling;       /**< The clock may also run lower. */
};

/** The GPUs in turn, then NULL. */
const struct gpugauge_locked_gpu *gpugauge_lock_get(const struct gpugauge_lock *lock, size_t index);

/**
 * Ask whether the lock is still in place, as far as the drivers can tell. Heat and the power cap
 * can slow a locked clock all the same: a region's result shows that.
 *
 * @return GPUGAUGE_E_LOST if its guardian is gone, or something else has changed the setting.
 */
int gpugauge_lock_check(struct gpugauge_lock *lock);

/* ---- Locks that were left behind ------------------------------------------------------------- */

enum gpugauge_unlock_outcome {
    GPUGAUGE_UNLOCK_NOTHING = 0,      /**< There was no stale lock. */
    GPUGAUGE_UNLOCK_RESTORED = 1,     /**< The state from before the lock is back. */
    GPUGAUGE_UNLOCK_UNCONFIRMED = 2,  /**< Another user's journal is not to be taken on trust. */
    GPUGAUGE_UNLOCK_RESET = 3,        /**< By force: the GPU is at its default. */
    GPUGAUGE_UNLOCK_PARTLY_RESET = 4, /**< Likewise, but for a lock that only root could clear. */
};

/**
 * Undo the stale lock of a GPU, or of a partition's GPU.
 *
 * @param force Return it to its default instead, with or without a journal.
 * @return GPUGAUGE_E_BUSY if its lock is still held, even with @p force.
 */
int gpugauge_clocks_unlock(const struct gpugauge_device *device, bool force,
                           enum gpugauge_unlock_outcome *outcome);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

/* What a vendor's folder gives the rest of the library. */
#pragma once

#include "model/attributes.h"
#include "model/device_list.h"
#include "model/usage.h"
#include "os/machine.h"

/* The longest that anyone waits for a running driver's answer. */
#define DRIVER_DEADLINE GPUGAUGE_SECOND

struct clock_ops;
struct identity;

/* All but bind() may be NULL. */
struct device_ops {
    /*
     * Declare the channels of `binding->metric` with binding_add(). It is asked when the metric is
     * first wanted, under the fast lane's lock, so it may probe quick sources but not slow ones.
     * GPUGAUGE_OK and GPUGAUGE_E_UNSUPPORTED are final; after any other status, such as asleep or
     * lost, the channels are dropped and it is asked again.
     */
    int (*bind)(struct gpugauge_device *device, struct binding *binding);

    /* Runs under the slow lane's lock, on a thread that its caller may give up on. */
    int (*describe)(struct gpugauge_device *device, struct gpugauge_attributes *attributes);

    /* Likewise. From the driver's own list, with no scan of /proc. */
    int (*list_processes)(struct gpugauge_device *device, struct usage_list *usages);

    const struct clock_ops *clocks;

    /* For a device whose pids are not this machine's: it stands in for proc/. No lock is held. */
    void (*identify_process)(const struct gpugauge_device *device, uint32_t pid,
                             struct identity *identity);
};

/* Where a driver's capture() goes. The sink keeps its own first failure. */
struct capture_sink {
    /* Files or links under the root, as a glob: "sys/class/drm/card1/device/pp_dpm_*". */
    void (*add_tree)(struct capture_sink *sink, const char *pattern);

    /* A library's raw answers, in the form that its stand-in loads. */
    void (*add_answers)(struct capture_sink *sink, const char *name, const char *text);

    /* Text that identifies this machine, such as a serial number. It becomes a pseudonym. */
    void (*add_secret)(struct capture_sink *sink, const char *text);
};

/* Calls on one driver's state come one at a time, but for supplement(). */
struct driver {
    const char *name;

    /* Of the GPUs that it should find, whose kernel driver has the same name. 0 if none. */
    uint16_t pci_vendor;

    /* Whether this process is kept from the GPU at that address, as in a job. Optional. */
    bool (*is_withheld)(int root, const char *address);

    /*
     * Only allocate the state: starting a vendor's library belongs to discover().
     * `machine` outlives the state. `argument` is NULL unless a tool brought the driver.
     */
    int (*open)(const struct machine *machine, void *argument, void **state);

    /*
     * Add the devices that earlier calls did not; the context takes them over, whatever the result.
     * It never waits for hardware beyond a deadline, and a sick GPU is added like any other.
     * With nothing to drive it is GPUGAUGE_E_NOT_FOUND; any other failure is a broken installation.
     * Either message says what was looked for, what was found and what to do.
     */
    int (*discover)(void *state, struct device_list *found);

    /*
     * Add what this process's compute runtime could use, in the order of its ordinals. A driver of
     * GPUs needs it: they are what a region measures by default.
     */
    int (*list_visible)(void *state, struct device_list *visible);

    /* As bind(), for a metric that the device's own driver does not support. Optional. */
    int (*supplement)(void *state, struct gpugauge_device *device, struct binding *binding);

    /* Hand over what would let a test play this machine again. Optional. */
    void (*capture)(void *state, struct capture_sink *sink);

    /* No other call is running, and the devices are freed afterwards. Does not wait long. */
    void (*close)(void *state);
};

extern const struct driver *const hardware_drivers[];
extern const size_t hardware_driver_count;

extern const struct driver sim_driver;

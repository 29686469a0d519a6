#include "drivers/driver.h"

/* In the order of discovery. Those that add to others' devices come after them. */
#define DRIVERS(EACH) EACH(amdgpu) EACH(nvidia) EACH(iluvatar) EACH(dcgm) EACH(rdma) EACH(process)

#define DECLARE(name) extern const struct driver name##_driver;
#define POINT_TO(name) &name##_driver,

DRIVERS(DECLARE)

const struct driver *const hardware_drivers[] = { DRIVERS(POINT_TO) };
const size_t hardware_driver_count = ARRAY_LEN(hardware_drivers);

#include "cli/machine_options.h"

#include "cli/command.h"

int machine_options_new(struct gpugauge_options **options)
{
    int status = gpugauge_options_new(options);

    if (!status && shared.simulate)
        gpugauge_options_set_simulated(*options, true);
    if (!status && shared.root)
        status = gpugauge_options_set_root(*options, shared.root);
    return status;
}

/* The figures are from Yang, Adamek and Armour, "Part-time Power Measurements", arXiv 2312.02741.
 */
#include "drivers/nvml/timing.h"

#include "os/clock.h"
#include "os/text.h"

#define MEAN(update_ms, window_ms)                                                 \
    {                                                                              \
        .update_ns = (update_ms)*MILLISECOND, .window_ns = (window_ms)*MILLISECOND \
    }

/* The time constant differs from board to board, so the analysis takes it from the readings. */
#define CREEPING                      \
    {                                 \
        .update_ns = 15 * MILLISECOND \
    }

/* NVML's numbers. */
enum { KEPLER = 2, MAXWELL, PASCAL, VOLTA, TURING, AMPERE, ADA, HOPPER, BLACKWELL };

struct family {
    unsigned architecture; /* 0 for a chip that differs from the rest of its architecture. */
    struct sensor_timing instant;
    struct sensor_timing classic;
    const char *const *patterns;
};

#define NAMED(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The first match wins. */
static const struct family families[] = {
    { 0, MEAN(100, 25), MEAN(100, 25),
      NAMED("*A100", "*A100[!0-9]*", "*A800*", "*A30", "*A30[!0-9]*") },
    { HOPPER, MEAN(100, 25), MEAN(100, 1000), NAMED("*H[128]00*", "*H20", "*H20[!0-9]*") },
    /* Nobody has measured these. Hopper's sensor is the nearest, and the more cautious, guess. */
    { BLACKWELL, MEAN(100, 25), MEAN(100, 1000), NAMED("*B[123]00*", "*GB10*") },
    { TURING, MEAN(100, 100), MEAN(100, 100),
      NAMED("*Quadro RTX*", "*20[678]0*", "*TITAN RTX*", "*GTX 16[0-9]0*", "* T[0-9]*",
            "T[0-9]*") },
    { AMPERE, MEAN(100, 100), MEAN(100, 1000),
      NAMED("*RTX*", "*[345]0[5-9]0*", "* A[0-9]*", "A[0-9]*") },
    { ADA, MEAN(100, 100), MEAN(100, 1000), NAMED("* L[0-9]*", "L[0-9]*") },
    { VOLTA, MEAN(20, 10), MEAN(20, 10), NAMED("*V100*", "*TITAN V*") },
    { PASCAL, MEAN(20, 10), MEAN(20, 10),
      NAMED("* P[0-9]*", "P[0-9]*", "*GP100*", "*GTX 10[0-9]0*", "*TITAN Xp*", "*Pascal*") },
    { MAXWELL, CREEPING, CREEPING,
      NAMED("* M[0-9]*", "M[0-9]*", "*GTX 9[0-9]0*", "*GTX 7[45][05]*", "*TITAN X*") },
    { KEPLER, CREEPING, CREEPING,
      NAMED("* K[0-9]*", "K[0-9]*", "*GTX [67][0-9]0*", "*GTX TITAN*") },
};

static const struct family *find_by_name(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        for (const char *const *pattern = families[i].patterns; *pattern; pattern++) {
            if (text_fits_glob(name, *pattern))
                return &families[i];
        }
    }
    return NULL;
}

static const struct family *find_by_architecture(unsigned architecture)
{
    for (size_t i = 0; architecture && i < ARRAY_LEN(families); i++) {
        if (families[i].architecture == architecture)
            return &families[i];
    }
    return NULL;
}

bool nvidia_timing_find(const char *name, unsigned architecture, struct nvidia_timing *timing)
{
    const struct family *family = find_by_name(name);

    if (!family)
        family = find_by_architecture(architecture);

    /* Hopper's sensors have both the longest blind spell and the longest mean. */
    const struct family *used = family ? family : find_by_architecture(HOPPER);

    *timing = (struct nvidia_timing){
        .instant = used->instant,
        .classic = used->classic,
        .average = MEAN(100, 1000),
        .energy = { .update_ns = 100 * MILLISECOND },
    };
    return family != NULL;
}

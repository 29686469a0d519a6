/* A host program that has called setlocale(). */
#include <gpugauge.h>
#include <locale.h>
#include <stdio.h>

#include "os/text.h"

int main(void)
{
    const struct gpugauge_metric *metric;
    char text[32];

    setlocale(LC_ALL, "");
    text_format(text, sizeof(text), "library %.1f", 1.5);
    printf("host %.1f\n%s\n", 1.5, text);
    printf("found %d %d\n", !gpugauge_catalogue_find_metric("UTILIZATION_RATIO", &metric),
           text_fits_glob("TITAN V", "titan*"));
    return 0;
}

#include "analysis/verdict.h"

#include "os/text.h"

void evidence_report(const struct evidence *evidence, struct reason_kind kind, const char *format,
                     ...)
{
    char text[256];
    va_list arguments;

    va_start(arguments, format);
    text_vformat(text, sizeof(text), format, arguments);
    va_end(arguments);
    draft_add_reason(evidence->draft, &(struct gpugauge_reason){
                                          .code = kind.code,
                                          .text = text,
                                          .remedy = kind.remedy,
                                          .device = evidence->tally->device,
                                          .effect = kind.effect,
                                      });
}

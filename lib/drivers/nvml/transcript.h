/* A GPU's raw answers, as the lines that tests/standins/nvml plays back. */
#pragma once

#include "drivers/long_text.h"
#include "drivers/nvml/gpu.h"

struct nvml_transcript {
    struct long_text answers;
    struct long_text secrets; /* One to a line. */
    char subject[32];
};

void nvml_transcript_clear(struct nvml_transcript *transcript);

/* Ask all that the driver ever asks of an attached GPU or a MIG instance. May block for ever. */
void nvml_transcribe(struct nvml_transcript *transcript, struct nvml_gpu *gpu);

void nvml_transcribe_address(struct nvml_transcript *transcript, const char *address,
                             uint32_t pci_id);
void nvml_transcribe_text(struct nvml_transcript *transcript, enum nvml_call call,
                          const char *text);

#include "drivers/amdgpu/gate.h"

#include <errno.h>
#include <unistd.h>

#include "os/shortage.h"
#include "os/text.h"

/* A card that is lost or slow to answer is left alone for so long. */
#define RETRY_AFTER (100 * GPUGAUGE_MILLISECOND)

void amd_gate_init(struct amd_gate *gate, int root, const struct amd_card *card)
{
    *gate = (struct amd_gate){ .root = root, .card = *card };
}

void amd_gate_close(struct amd_gate *gate)
{
    kept_file_close(&gate->folder);
    pci_power_close(&gate->power);
}

static bool visit(struct amd_gate *gate, int64_t now)
{
    amd_gate_close(gate);
    if (!amd_card_locate(gate->root, &gate->card) ||
        kept_file_renew(&gate->folder, gate->root, gate->card.path, now))
        return false;
    kept_file_renew(&gate->power.file, gate->folder.fd, PCI_POWER_FILE, now);
    gate->hwmon[0] = '\0';
    gate->visits++;
    return true;
}

/* Such a card keeps its files, and reads as all ones. So does any virtual function's vendor. */
static bool is_off_the_bus(const struct amd_gate *gate)
{
    struct {
        uint32_t ids, command, class_and_revision;
    } config = { 0 };
    size_t length;
    int fd = -1;

    if (gate->folder.is_open && !file_open(gate->folder.fd, "config", &fd))
        file_reread(fd, &config, sizeof(config), &length);
    file_close(&fd);
    return config.class_and_revision == UINT32_MAX;
}

static int find_state(struct amd_gate *gate, int64_t now)
{
    bool was_lost = gate->state == GPUGAUGE_E_LOST;

    if (!gate->card.path[0])
        return GPUGAUGE_OK; /* Known from the compute driver alone: it has no files to guard. */
    if ((was_lost || !kept_file_is_current(&gate->folder, gate->root, gate->card.path, now)) &&
        !visit(gate, now))
        return GPUGAUGE_E_LOST;
    if (gate->power.file.is_open)
        kept_file_renew(&gate->power.file, gate->folder.fd, PCI_POWER_FILE, now);

    int state = gate->state ? pci_power_read(&gate->power) : pci_power_check(&gate->power, now);

    return !state && was_lost && is_off_the_bus(gate) ? GPUGAUGE_E_LOST : state;
}

int amd_gate_check(struct amd_gate *gate, int64_t now)
{
    bool is_down = gate->state == GPUGAUGE_E_LOST || gate->state == GPUGAUGE_E_TIMEOUT;
    unsigned mark = shortage_mark();

    if (is_down && now - gate->checked_ns < RETRY_AFTER)
        return gate->state;
    gate->checked_ns = now;
    gate->state = find_state(gate, now);
    if (shortage_since(mark)) { /* The card may be anything, even asleep. */
        amd_gate_close(gate);
        gate->state = GPUGAUGE_E_INVALID;
    }
    return gate->state;
}

int amd_gate_list(const struct amd_gate *gate, const char *name, struct listing *listing)
{
    *listing = (struct listing){ 0 };
    return gate->folder.is_open ? listing_read(gate->folder.fd, name, listing)
                                : GPUGAUGE_E_UNSUPPORTED;
}

static bool find_hwmon(struct amd_gate *gate)
{
    struct listing devices;

    if (!gate->hwmon[0] && amd_gate_list(gate, "hwmon", &devices) != GPUGAUGE_E_INVALID) {
        text_copy(gate->hwmon, sizeof(gate->hwmon),
                  devices.count > 0 ? devices.entries[0]->d_name : ".");
        listing_free(&devices);
    }
    return gate->hwmon[0];
}

static int renew(struct amd_gate *gate, struct kept_file *file, const char *name)
{
    const char *sensor = text_after(name, "hwmon/");
    char path[128];

    if (!gate->folder.is_open)
        return gate->state ? gate->state : GPUGAUGE_E_UNSUPPORTED;
    if (!sensor)
        return kept_file_renew(file, text_after(name, "sys/") ? gate->root : gate->folder.fd, name,
                               gate->checked_ns);
    if (!find_hwmon(gate))
        return GPUGAUGE_E_INVALID;
    text_format(path, sizeof(path), "hwmon/%s/%s", gate->hwmon, sensor);

    bool was_open = file->is_open;
    int status = kept_file_renew(file, gate->folder.fd, path, gate->checked_ns);

    if (status && was_open) /* The driver may have been bound anew, with another number. */
        gate->hwmon[0] = '\0';
    return status;
}

bool amd_gate_has(struct amd_gate *gate, const char *name)
{
    struct kept_file file = { 0 };
    int status = renew(gate, &file, name);

    kept_file_close(&file);
    return !status;
}

int amd_gate_suspect(struct amd_gate *gate)
{
    if (!is_off_the_bus(gate))
        return GPUGAUGE_E_INVALID;
    return gate->state = GPUGAUGE_E_LOST;
}

static int explain_failed_read(struct amd_gate *gate, int errno_value)
{
    int status = file_status_from_errno(errno_value);

    /* From a read, these two mean asleep or in a reset. A lack of rights shows at open(). */
    if (errno_value == EPERM || errno_value == EBUSY)
        return gate->state = pci_power_read(&gate->power) ? GPUGAUGE_E_ASLEEP : GPUGAUGE_E_LOST;
    if (status == GPUGAUGE_E_UNSUPPORTED)
        return status;
    if (status == GPUGAUGE_E_LOST || status == GPUGAUGE_E_TIMEOUT)
        gate->state = status;
    amd_gate_suspect(gate);
    return gate->state ? gate->state : status;
}

int amd_gate_read(struct amd_gate *gate, struct kept_file *file, const char *name, off_t offset,
                  void *buffer, size_t size, size_t *length)
{
    *length = 0;
    if (gate->state)
        return gate->state;

    int status =
        kept_file_is_trusted(file, gate->checked_ns) ? GPUGAUGE_OK : renew(gate, file, name);

    if (status)
        return status;

    ssize_t got = TEMP_FAILURE_RETRY(pread(file->fd, buffer, size, offset));

    if (got < 0) {
        kept_file_close(file);
        return explain_failed_read(gate, errno);
    }
    *length = (size_t)got;
    return GPUGAUGE_OK;
}

int amd_gate_read_text(struct amd_gate *gate, struct kept_file *file, const char *name,
                       char *buffer, size_t size)
{
    size_t length;
    int status = amd_gate_read(gate, file, name, 0, buffer, size - 1, &length);

    buffer[length] = '\0';
    return status;
}

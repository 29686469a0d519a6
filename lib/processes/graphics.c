#include "processes/graphics.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/file.h"
#include "os/task.h"
#include "os/text.h"
#include "procfs/procfs.h"

#define DRM_NODES "/dev/dri/"

/* The time goes to the kernel, one descriptor after another, and so divides among threads. */
enum { MOST_HELPERS = 3 };

struct search {
    int root;
    pthread_mutex_t lock; /* Over what follows. */
    DIR *processes;
    struct client_list *clients;
};

static DIR *open_directory(int root, const char *path)
{
    int fd = openat(root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (!directory)
        file_close(&fd);
    return directory;
}

/* The next entry whose name is a number, or NULL. */
static const char *next_numbered(DIR *directory, uint32_t *number)
{
    for (const struct dirent *entry; (entry = readdir(directory));) {
        uint64_t value;

        if (text_to_u64(entry->d_name, 10, &value) && value <= UINT32_MAX) {
            *number = (uint32_t)value;
            return entry->d_name;
        }
    }
    return NULL;
}

/* By its link, which is cheaper than its fdinfo and, unlike stat(), never asks NFS. */
static bool is_drm_node(DIR *descriptors, const char *name)
{
    char target[256];

    /* Under a chroot the path has more in front. */
    return !file_read_link(dirfd(descriptors), name, target, sizeof(target)) &&
           strstr(target, DRM_NODES);
}

static int add_client(struct search *search, uint32_t pid, uint32_t fd)
{
    struct client_list *clients = search->clients;
    struct held_client held = { .pid = pid, .fd = fd };
    char path[PROCFS_PATH_SIZE];
    char text[4096];

    procfs_path(path, pid, "fdinfo");
    text_append(path, sizeof(path), "/%u", fd);
    if (file_read_text(search->root, path, text, sizeof(text)) || !fdinfo_parse(text, &held.client))
        return GPUGAUGE_OK;
    pthread_mutex_lock(&search->lock);

    int status = ARRAY_RESERVE(clients->items, clients->capacity, clients->count + 1);

    if (!status)
        clients->items[clients->count++] = held;
    pthread_mutex_unlock(&search->lock);
    return status;
}

/* One that has gone, or is another user's, has no clients. */
static int scan_process(struct search *search, uint32_t pid)
{
    char path[PROCFS_PATH_SIZE];
    DIR *descriptors = open_directory(search->root, procfs_path(path, pid, "fd"));
    int status = GPUGAUGE_OK;
    uint32_t fd;

    if (!descriptors)
        return GPUGAUGE_OK;
    for (const char *name; !status && (name = next_numbered(descriptors, &fd));) {
        if (is_drm_node(descriptors, name))
            status = add_client(search, pid, fd);
    }
    closedir(descriptors);
    return status;
}

static int scan_processes(void *argument)
{
    struct search *search = argument;
    int status = GPUGAUGE_OK;
    uint32_t pid;

    while (!status) {
        pthread_mutex_lock(&search->lock);
        bool any_left = next_numbered(search->processes, &pid) != NULL;
        pthread_mutex_unlock(&search->lock);

        if (!any_left)
            break;
        status = scan_process(search, pid);
    }
    return status;
}

static int compare_clients(const struct drm_client *a, const struct drm_client *b)
{
    int order = strcmp(a->pci, b->pci);

    return order ? order : (a->id > b->id) - (a->id < b->id);
}

static int compare_held(const void *left, const void *right)
{
    const struct held_client *a = left;
    const struct held_client *b = right;
    int order = compare_clients(&a->client, &b->client);

    return order ? order : (a->pid > b->pid) - (a->pid < b->pid);
}

static void drop_repeats(struct client_list *clients)
{
    size_t kept = 1;

    if (clients->count == 0)
        return;
    qsort(clients->items, clients->count, sizeof(*clients->items), compare_held);
    for (size_t i = 1; i < clients->count; i++) {
        if (compare_clients(&clients->items[i].client, &clients->items[kept - 1].client) != 0)
            clients->items[kept++] = clients->items[i];
    }
    clients->count = kept;
}

int graphics_scan(int root, struct client_list *clients)
{
    struct search search = { root, .processes = open_directory(root, "proc"), .clients = clients };
    struct task *helpers[MOST_HELPERS];
    long wanted = MIN(sysconf(_SC_NPROCESSORS_ONLN) - 1, MOST_HELPERS);
    long started = 0;

    if (!search.processes)
        return GPUGAUGE_OK;
    pthread_mutex_init(&search.lock, NULL);
    while (started < wanted && !task_start(scan_processes, &search, &helpers[started]))
        started++;

    int status = scan_processes(&search);

    while (started-- > 0) {
        task_wait(helpers[started], NEVER);

        int theirs = task_finish(helpers[started]);

        status = status ? status : theirs;
    }
    pthread_mutex_destroy(&search.lock);
    closedir(search.processes);
    drop_repeats(clients);
    return status;
}

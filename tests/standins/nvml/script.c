#include "script.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, MOST_GPUS = 64, SLOTS = 17, KEY_SIZE = 160 };

struct line {
    struct line *earlier;
    char *key; /* All before the sign. */
    char *value;
    char sign;
    int64_t since_ns;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char handles[MOST_GPUS][SLOTS];
static struct {
    char path[4096];
    FILE *file;
    int log;
    int users;
    int64_t checked_ns;
    struct line *lines; /* Replaced ones too, since a call that lags may still hold one. */
    void *answers;
    struct line *troubles[256];
    size_t trouble_count;
    struct line *xids[1024];
    size_t xid_count;
} script = { .log = -1 };

int64_t now_ns(void)
{
    struct timespec time;

    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void hold(void)
{
    pthread_mutex_lock(&lock);
}

static void let_go(void)
{
    pthread_mutex_unlock(&lock);
}

static void let_go_in_child(void)
{
    script.users = 0;
    script.file = NULL; /* Its position is the parent's, which even closing it would move. */
    script.path[0] = '\0';
    let_go();
}

__attribute__((constructor)) static void follow_forks(void)
{
    pthread_atfork(hold, let_go, let_go_in_child);
}

void *handle_of(unsigned gpu, int slot)
{
    return &handles[gpu % MOST_GPUS][(slot + 1) % SLOTS];
}

unsigned gpu_of(const void *handle)
{
    return (unsigned)(((const char *)handle - handles[0]) / SLOTS);
}

static void make_key(char key[KEY_SIZE], const void *handle, const char *function,
                     const char *arguments)
{
    long slot = handle ? (const char *)handle - handles[gpu_of(handle)] - 1 : -1;

    if (!handle)
        snprintf(key, KEY_SIZE, "system %s%s", function, arguments);
    else if (slot < 0)
        snprintf(key, KEY_SIZE, "gpu%u %s%s", gpu_of(handle), function, arguments);
    else
        snprintf(key, KEY_SIZE, "gpu%u.%ld %s%s", gpu_of(handle), slot, function, arguments);
}

const char *spell(char buffer[32], size_t count, unsigned first, unsigned second)
{
    if (count == 1)
        snprintf(buffer, 32, " %u", first);
    else
        snprintf(buffer, 32, " %u %u", first, second);
    return buffer;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->key, ((const struct line *)b)->key);
}

static void add_line(const char *text)
{
    size_t length = strcspn(text, "=!");

    if (text[0] == '#' || length == 0 || !text[length])
        return;

    struct line *line = calloc(1, sizeof(*line));

    if (!line || !(line->key = strdup(text)))
        abort();
    line->sign = text[length];
    line->key[length - 1] = '\0';
    line->value = line->key + length + 1 + (text[length + 1] == ' ');
    line->value[strcspn(line->value, "\r\n")] = '\0';
    line->since_ns = now_ns();
    line->earlier = script.lines;
    script.lines = line;

    if (line->sign == '!' && script.trouble_count < sizeof(script.troubles) / sizeof(line))
        script.troubles[script.trouble_count++] = line;
    else if (strstr(line->key, " xid") && script.xid_count < sizeof(script.xids) / sizeof(line))
        script.xids[script.xid_count++] = line;
    else
        *(struct line **)tsearch(line, &script.answers, compare_keys) = line;
}

/* With the lock held. */
static void read_new_lines(void)
{
    char *text = NULL;
    size_t size = 0;
    int64_t now = now_ns();

    if (!script.file || now - script.checked_ns < MILLISECOND)
        return;
    script.checked_ns = now;
    clearerr(script.file);
    for (ssize_t length; (length = getline(&text, &size, script.file)) > 0; add_line(text)) {
        if (text[length - 1] != '\n') { /* It is still being written. */
            fseek(script.file, -length, SEEK_CUR);
            break;
        }
    }
    free(text);
}

static const char *setting(const char *name)
{
    char variable[64];

    snprintf(variable, sizeof(variable), "%s_STANDIN_%s", standin_prefix, name);
    return getenv(variable);
}

static void keep_line(void *line)
{
    (void)line;
}

/* With the lock held. */
static void close_script(void)
{
    tdestroy(script.answers, keep_line);
    if (script.file)
        fclose(script.file);
    if (script.log >= 0)
        close(script.log);
    script.answers = NULL;
    script.file = NULL;
    script.log = -1;
    script.trouble_count = script.xid_count = 0;
    script.checked_ns = 0;
    script.path[0] = '\0';
}

void standin_forget(void)
{
    hold();
    close_script();
    while (script.lines) {
        struct line *line = script.lines;

        script.lines = line->earlier;
        free(line->key);
        free(line);
    }
    let_go();
}

/* With the lock held. One process may play several machines in turn. */
static void follow_environment(void)
{
    const char *path = setting("ANSWERS");
    const char *log = setting("LOG");

    if (!path || strcmp(path, script.path) == 0)
        return;
    close_script();
    snprintf(script.path, sizeof(script.path), "%s", path);
    script.file = fopen(path, "re");
    script.log = log ? open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644) : -1;
}

void count_user(int change)
{
    hold();
    script.users += change;
    let_go();
}

/* With the lock held. */
static const char *find_trouble(const void *handle, const char *function)
{
    char own[KEY_SIZE];
    char parents[KEY_SIZE];

    read_new_lines();
    if (script.trouble_count == 0)
        return "none";
    make_key(own, handle, function, "");
    make_key(parents, handle ? handle_of(gpu_of(handle), -1) : NULL, function, "");
    for (size_t i = script.trouble_count; i > 0; i--) {
        const struct line *line = script.troubles[i - 1];

        if (fnmatch(line->key, own, 0) == 0 || fnmatch(line->key, parents, 0) == 0)
            return line->value;
    }
    return "none";
}

static int number_after(const char *text, const char *word)
{
    size_t length = strlen(word);

    return strncmp(text, word, length) == 0 ? (int)strtol(text + length, NULL, 10) : 0;
}

int suffer(const void *handle, const char *function)
{
    const char *trouble;

    hold();
    while (strcmp(trouble = find_trouble(handle, function), "hang") == 0) {
        let_go();
        usleep(5000);
        hold();
    }
    let_go();
    if (number_after(trouble, "lag ") > 0)
        usleep(1000 * (unsigned)number_after(trouble, "lag "));
    return number_after(trouble, "error ");
}

int enter(const void *handle, const char *function, const char *arguments)
{
    bool starts = strncmp(function, "nvmlInit", strlen("nvmlInit")) == 0;
    char key[KEY_SIZE];

    hold();
    if (starts)
        follow_environment();
    if (script.log >= 0) {
        make_key(key, handle, function, arguments);
        dprintf(script.log, "%" PRId64 " %s\n", now_ns(), key);
    }

    bool started = script.users > 0;

    let_go();

    int result = suffer(handle, function);

    return started || starts ? result : NV_ERROR_UNINITIALIZED;
}

struct answer look_up(const void *handle, const char *function, const char *arguments)
{
    char key[KEY_SIZE];
    struct answer answer = { .result = NV_ERROR_NOT_SUPPORTED, .next = "" };

    make_key(key, handle, function, arguments);
    hold();

    struct line **found = tfind(&(struct line){ .key = key }, &script.answers, compare_keys);

    if (found)
        answer = (struct answer){ .result = number_after((*found)->value, "error "),
                                  .next = (*found)->value,
                                  .since_ns = (*found)->since_ns };
    let_go();
    return answer;
}

struct answer ask(const void *handle, const char *function, const char *arguments)
{
    int result = enter(handle, function, arguments);

    return result ? (struct answer){ .result = result, .next = "" }
                  : look_up(handle, function, arguments);
}

bool has_more(struct answer *answer)
{
    answer->next += strspn(answer->next, " ");
    return *answer->next != '\0';
}

uint64_t take(struct answer *answer)
{
    char *end;
    uint64_t number = strtoull(answer->next, &end, 0);

    if (*end == '+')
        number += (uint64_t)(strtod(end, NULL) * (double)(now_ns() - answer->since_ns) / 1e9);
    answer->next = end + strcspn(end, " ");
    return number;
}

size_t count_xids(void)
{
    hold();

    size_t count = script.xid_count;

    let_go();
    return count;
}

bool next_xid(const void *handle, size_t *position, uint64_t *code)
{
    char key[KEY_SIZE];
    bool found = false;

    make_key(key, handle, "xid", "");
    hold();
    read_new_lines();
    for (; !found && *position < script.xid_count; ++*position) {
        found = strcmp(script.xids[*position]->key, key) == 0;
        *code = strtoull(script.xids[*position]->value, NULL, 10);
    }
    let_go();
    return found;
}

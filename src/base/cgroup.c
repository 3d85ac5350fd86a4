#include "base/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_BYTES = 1024, LINE_BYTES = 512 };

static FILE *open_in(const char *folder, const char *name) {
    char path[2 * PATH_BYTES];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* Reads the first or second word of a file. No file, "max" and -1 all give SIZE_MAX. */
static size_t read_number(const char *folder, const char *name, bool second) {
    char line[LINE_BYTES] = "";
    FILE *file = open_in(folder, name);
    if (!file)
        return SIZE_MAX;
    const char *word = fgets(line, sizeof line, file) && second ? strchr(line, ' ') : line;
    (void)fclose(file);
    char *end = NULL;
    const long long number = word ? strtoll(word, &end, 10) : -1;
    return number < 0 || end == word ? SIZE_MAX : (size_t)number;
}

/* Reads the number that follows each label at the start of a line, where there is such a line. */
static void read_labelled(const char *folder, const char *name, const char *const labels[2],
                          size_t numbers[2]) {
    FILE *file = open_in(folder, name);
    if (!file)
        return;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);)
        for (size_t i = 0; i < 2; i++)
            if (strncmp(line, labels[i], strlen(labels[i])) == 0)
                numbers[i] = strtoull(line + strlen(labels[i]), NULL, 10);
    (void)fclose(file);
}

/* Whether `name` is among the comma-separated `names`. */
static bool lists(const char *names, const char *name) {
    for (size_t length = 0; *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
    }
    return false;
}

typedef void group_fn(const char *folder, bool version_1, void *context);

/* Visits the folder of each group that this process is in, and of each ancestor. */
static void visit_groups(const char *root, const char *controller, group_fn *visit, void *context) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);) { /* number:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        char *names = strchr(line, ':');
        char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        const bool version_1 = *names;
        if (version_1 && !lists(names, controller))
            continue;
        /* Climb to the mount itself, which in a container is the container's own group. */
        for (char *end = path + (path[0] && path[1] ? strlen(path) : 0); end;
             end = strrchr(path, '/')) {
            char folder[PATH_BYTES];
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root,
                           version_1 ? controller : "", path);
            visit(folder, version_1, context);
        }
    }
    (void)fclose(file);
}

static void limit_cpus(const char *folder, bool version_1, void *context) {
    size_t *cpus = context;
    const size_t quota = read_number(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", false);
    const size_t period = version_1 ? read_number(folder, "cpu.cfs_period_us", false)
                                    : read_number(folder, "cpu.max", true);
    if (quota && quota < SIZE_MAX && period && period < SIZE_MAX)
        *cpus = nz_min(*cpus, nz_ceil_div(quota, period));
}

size_t nz_cgroup_cpus(const char *root) {
    size_t cpus = SIZE_MAX;
    visit_groups(root, "cpu", limit_cpus, &cpus);
    return cpus;
}

/* Free bytes. Version 2 limits swap by itself, and version 1 limits the sum of both. */
struct room {
    size_t memory, swap, both;
};

/* `cache_labels` name the lines of memory.stat that count file cache, or are NULL. */
static void limit_room(size_t *room, const char *folder, const char *limit_name,
                       const char *usage_name, const char *const *cache_labels) {
    const size_t limit = read_number(folder, limit_name, false);
    if (limit >> 62) /* Version 1 writes "no limit" as a number just below 2^63. */
        return;
    size_t cache[2] = {0, 0};
    if (cache_labels)
        read_labelled(folder, "memory.stat", cache_labels, cache);
    const size_t usage = read_number(folder, usage_name, false);
    const size_t held = usage == SIZE_MAX ? 0 : usage - nz_min(usage, cache[0] + cache[1]);
    *room = nz_min(*room, limit - nz_min(limit, held));
}

static void limit_memory(const char *folder, bool version_1, void *context) {
    struct room *room = context;
    if (version_1) {
        static const char *const cache[] = {"total_active_file ", "total_inactive_file "};
        limit_room(&room->memory, folder, "memory.limit_in_bytes", "memory.usage_in_bytes", cache);
        if (room->swap)
            limit_room(&room->both, folder, "memory.memsw.limit_in_bytes",
                       "memory.memsw.usage_in_bytes", cache);
    } else {
        static const char *const cache[] = {"active_file ", "inactive_file "};
        limit_room(&room->memory, folder, "memory.max", "memory.current", cache);
        if (room->swap)
            limit_room(&room->swap, folder, "memory.swap.max", "memory.swap.current", NULL);
    }
}

size_t nz_cgroup_free_bytes(const char *root) {
    size_t kilobytes[2] = {SIZE_MAX, 0};
    read_labelled(root, "proc/meminfo", (const char *[]){"MemAvailable:", "SwapFree:"}, kilobytes);
    struct room room = {nz_times(kilobytes[0], 1024), nz_times(kilobytes[1], 1024), SIZE_MAX};
    visit_groups(root, "memory", limit_memory, &room);
    return nz_min(room.memory + nz_min(room.swap, SIZE_MAX - room.memory), room.both);
}

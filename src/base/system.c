#include "base/system.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PATH_BYTES = 1024 };

static const char own_groups[] = "/proc/self/cgroup";
static const char cgroup_mount[] = "/sys/fs/cgroup";

void nz_affinity_get(struct nz_affinity *affinity) {
    memset(affinity, 0, sizeof *affinity);
#ifdef __linux__
    (void)sched_getaffinity(0, sizeof *affinity, (cpu_set_t *)affinity);
#endif
}

void nz_affinity_set(const struct nz_affinity *affinity) {
#ifdef __linux__
    (void)sched_setaffinity(0, sizeof *affinity, (const cpu_set_t *)affinity);
#else
    (void)affinity;
#endif
}

/* Reads up to two numbers; a word such as "max" reads as 0. */
static void read_numbers(const char *folder, const char *name, long numbers[2]) {
    char text[2 * PATH_BYTES];
    numbers[0] = numbers[1] = 0;
    (void)snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return;
    if (fgets(text, sizeof text, file)) {
        char *rest = NULL;
        numbers[0] = strtol(text, &rest, 10);
        numbers[1] = strtol(rest, NULL, 10);
    }
    (void)fclose(file);
}

static size_t group_cpus(const char *folder) {
    long quota[2];
    read_numbers(folder, "cpu.max", quota);
    long period = quota[1];
    if (period <= 0) { /* Version 1 keeps the two numbers apart. */
        read_numbers(folder, "cpu.cfs_period_us", quota);
        period = quota[0];
        read_numbers(folder, "cpu.cfs_quota_us", quota);
    }
    if (quota[0] <= 0 || period <= 0)
        return SIZE_MAX;
    return nz_ceil_div((size_t)quota[0], (size_t)period);
}

static size_t group_bytes(const char *folder) {
    long limit[2];
    read_numbers(folder, "memory.max", limit);
    if (limit[0] <= 0)
        read_numbers(folder, "memory.limit_in_bytes", limit);
    return limit[0] > 0 ? (size_t)limit[0] : SIZE_MAX;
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

static size_t tightest_limit(const char *membership, const char *mount, const char *controller,
                             size_t (*limit_of)(const char *folder)) {
    size_t limit = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return limit;

    char line[PATH_BYTES / 2];
    while (fgets(line, sizeof line, file)) { /* number:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        char *names = strchr(line, ':');
        char *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        if (*names && !lists(names, controller))
            continue;
        /* Climb to the mount itself, which in a container is the container's own group. */
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            char folder[PATH_BYTES];
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "%s/%s%s", mount, *names ? controller : "", path);
            limit = nz_min(limit, limit_of(folder));
        }
    }
    (void)fclose(file);
    return limit;
}

unsigned nz_cgroup_cpus(const char *membership, const char *mount) {
    return (unsigned)nz_min(tightest_limit(membership, mount, "cpu", group_cpus), UINT_MAX);
}

size_t nz_cgroup_bytes(const char *membership, const char *mount) {
    return tightest_limit(membership, mount, "memory", group_bytes);
}

size_t nz_available_bytes(void) {
    size_t bytes = nz_times((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    FILE *file = fopen("/proc/meminfo", "re");
    if (file) {
        static const char label[] = "MemAvailable:";
        for (char line[128]; fgets(line, sizeof line, file);)
            if (strncmp(line, label, sizeof label - 1) == 0)
                bytes = nz_times(strtoull(line + sizeof label - 1, NULL, 10), 1024);
        (void)fclose(file);
    }
    return nz_min(bytes, nz_cgroup_bytes(own_groups, cgroup_mount));
}

static unsigned quota_cpus;

static void read_quota(void) {
    quota_cpus = nz_cgroup_cpus(own_groups, cgroup_mount);
}

unsigned nz_usable_cpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, read_quota);
    struct nz_affinity affinity;
    nz_affinity_get(&affinity);
    long cpus = 0;
    for (size_t i = 0; i < sizeof affinity.cpus / sizeof *affinity.cpus; i++)
        cpus += __builtin_popcountll(affinity.cpus[i]);
    if (cpus == 0)
        cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return cpus < 1 ? 1 : (unsigned)nz_min((size_t)cpus, quota_cpus);
}

void nz_pause(void) {
    (void)nanosleep(&(struct timespec){0, 20000}, NULL);
}

uint64_t nz_now(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

void nz_prefer_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    /* Only whole huge pages inside the array, so that resident memory does not grow. */
    const size_t huge = (size_t)2 << 20;
    const size_t skip = -(uintptr_t)memory % huge;
    if (bytes >= skip + huge)
        (void)madvise((char *)memory + skip, (bytes - skip) / huge * huge, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)bytes;
#endif
}

/* How many threads the library starts, where they run, and the cgroup's limits. Linux only. */
#include "base/cgroup.h"
#include "base/os.h"
#include "base/pool.h"
#include "support/request.h"

#include <dirent.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static size_t count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    size_t count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    CHECK(closedir(tasks) == 0);
    return count;
}

static size_t threads_after_graph(size_t count, unsigned build_threads, unsigned search_threads) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, count, 3);
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, build_threads);
    struct request request = graph_request(&points, 3);
    request.options.threads = search_threads;
    const nearz_table table = search(index, &request);
    free_table(&table);
    nearz_index_free(index);
    free_points(&points);
    return count_threads();
}

/* Returns the affinity that the calling thread had. */
static cpu_set_t pin_to_one_cpu(void) {
    cpu_set_t all;
    cpu_set_t one;
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    return all;
}

/* Must run first, while the pool is empty. */
static void the_pool_starts_only_as_far_as_needed(void) {
    const size_t at_start = count_threads();
    CHECK(threads_after_graph(20, 8, 8) == at_start);
    CHECK(threads_after_graph(20000, 1, 0) == at_start);
    const cpu_set_t all = pin_to_one_cpu();
    CHECK(nz_usable_cpus() == 1);
    CHECK(threads_after_graph(20000, 0, 0) == at_start);
    CHECK(sched_setaffinity(0, sizeof all, &all) == 0);
    /* A sanitizer may start a thread of its own along with the first. */
    const size_t with_two = threads_after_graph(20000, 1, 2);
    CHECK(with_two == at_start + 1 || with_two == at_start + 2);
    CHECK(threads_after_graph(20000, 1, 4) == with_two + 2);
    CHECK(threads_after_graph(20000, 4, 0) == with_two + 2);
}

/* Waits for the other tasks, so that each has a thread of its own. */
static void meet_on_one_cpu(void *context, size_t task, unsigned seat) {
    (void)task;
    atomic_uint *seats = context;
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) == 1);
    CHECK(!(atomic_fetch_or(seats, 1U << seat) & 1U << seat));
    while (*seats != 7)
        (void)sched_yield();
}

static void running_workers_take_on_the_callers_affinity(void) {
    const cpu_set_t all = pin_to_one_cpu();
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, NULL, NULL, 0);
    atomic_uint seats = 0;
    CHECK(nz_parallel((struct nz_team){3, &monitor}, 3, meet_on_one_cpu, &seats));
    CHECK(sched_setaffinity(0, sizeof all, &all) == 0);
}

static void write_file(const char *folder, const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

/* A made-up /proc and /sys/fs/cgroup, and the limit that they set. */
struct hierarchy {
    size_t limit;
    const char *membership;
    const char *files[6][2];
    const char *meminfo;
};

static void check_limits(const struct hierarchy *cases, size_t count,
                         size_t (*read_limit)(const char *root)) {
    for (size_t i = 0; i < count; i++) {
        describe_case("hierarchy %zu", i);
        char root[] = "cgroup-XXXXXX";
        char mount[64];
        CHECK(mkdtemp(root));
        (void)snprintf(mount, sizeof mount, "%s/sys/fs/cgroup", root);
        CHECK(read_limit(root) == SIZE_MAX);
        write_file(root, "proc/self/cgroup", cases[i].membership);
        if (cases[i].meminfo)
            write_file(root, "proc/meminfo", cases[i].meminfo);
        for (size_t file = 0; file < COUNT_OF(cases->files) && cases[i].files[file][0]; file++)
            write_file(mount, cases[i].files[file][0], cases[i].files[file][1]);
        CHECK_THAT(read_limit(root) == cases[i].limit, "the limit is %zu", read_limit(root));
        CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    }
}

static void cgroup_quotas(void) {
    static const struct hierarchy cases[] = {
        {2, "0::/\n", {{"cpu.max", "200000 100000\n"}}, NULL},
        {2, "0::/a\n", {{"a/cpu.max", "150000 100000\n"}}, NULL},
        {1, "0::/a", {{"a/cpu.max", "1000 100000"}}, NULL},
        {SIZE_MAX, "0::/a\n", {{"a/cpu.max", "max 100000\n"}}, NULL},
        {3,
         "0::/a/b\n",
         {{"a/b/cpu.max", "800000 100000\n"}, {"a/cpu.max", "300000 100000\n"}},
         NULL},
        {3,
         "0::/a/b\n",
         {{"a/b/cpu.max", "300000 100000\n"}, {"cpu.max", "800000 100000\n"}},
         NULL},
        {SIZE_MAX, "0::/a\n", {{"b/cpu.max", "100000 100000\n"}}, NULL},
        {4, "0::/path/on/the/host\n", {{"cpu.max", "400000 100000\n"}}, NULL},
        {5,
         "5:memory:/m\n4:cpu,cpuacct:/a\n0::/\n",
         {{"cpu/a/cpu.cfs_quota_us", "250000\n"}, {"cpu/a/cpu.cfs_period_us", "50000\n"}},
         NULL},
        {SIZE_MAX,
         "4:cpu:/\n",
         {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
         NULL},
        {SIZE_MAX,
         "4:cpuset:/a\n",
         {{"cpu/a/cpu.cfs_quota_us", "100000\n"}, {"cpu/a/cpu.cfs_period_us", "100000\n"}},
         NULL},
        {SIZE_MAX, "0::/\n", {{"cpu.max", "100000 0\n"}}, NULL},
        {SIZE_MAX, "0::/\n", {{"cpu.max", ""}}, NULL},
        {SIZE_MAX, "no colons\n\n1:\n", {{"cpu.max", "100000 100000\n"}}, NULL},
    };
    check_limits(cases, COUNT_OF(cases), nz_cgroup_cpus);
}

static void cgroup_memory_limits(void) {
    static const struct hierarchy cases[] = {
        {4096, "0::/\n", {{"memory.max", "4096\n"}}, NULL},
        {(size_t)1 << 36, "0::/a\n", {{"a/memory.max", "68719476736\n"}}, NULL},
        {SIZE_MAX, "0::/a\n", {{"a/memory.max", "max\n"}}, NULL},
        {5000, "0::/a/b\n", {{"a/b/memory.max", "max\n"}, {"a/memory.max", "5000\n"}}, NULL},
        {5000, "0::/a/b\n", {{"a/b/memory.max", "5000\n"}, {"memory.max", "9000\n"}}, NULL},
        {SIZE_MAX, "0::/a\n", {{"b/memory.max", "5000\n"}}, NULL},
        {7000, "4:cpu:/c\n5:memory:/m\n", {{"memory/m/memory.limit_in_bytes", "7000\n"}}, NULL},
        {SIZE_MAX, "4:cpu:/m\n", {{"memory/m/memory.limit_in_bytes", "7000\n"}}, NULL},
    };
    check_limits(cases, COUNT_OF(cases), nz_cgroup_free_bytes);
}

static void what_a_cgroup_holds_is_not_free_unless_it_is_file_cache(void) {
    static const char swap[] = "MemFree: 1 kB\nMemAvailable: 50 kB\nSwapFree: 2 kB\n";
    static const char stat[] = "anon 1\nfile 4000\ninactive_anon 9\ninactive_file 700\n"
                               "active_file 50\ntotal_inactive_file 300\ntotal_active_file 20\n";
    static const struct hierarchy cases[] = {
        {52 << 10, "0::/\n", {{"memory.max", "max"}}, swap},
        {100, "0::/\n", {{"memory.max", "9000"}, {"memory.current", "8900"}}, NULL},
        {0, "0::/\n", {{"memory.max", "9000"}, {"memory.current", "9001"}}, NULL},
        {850,
         "0::/\n",
         {{"memory.max", "9000"}, {"memory.current", "8900"}, {"memory.stat", stat}},
         NULL},
        {9000,
         "0::/\n",
         {{"memory.max", "9000"}, {"memory.current", "7"}, {"memory.stat", stat}},
         NULL},
        /* The ancestor has the higher limit, but its other children have filled it. */
        {10,
         "0::/a/b\n",
         {{"a/b/memory.max", "5000"},
          {"a/b/memory.current", "1000"},
          {"a/memory.max", "9000"},
          {"a/memory.current", "8990"}},
         NULL},
        {1024, "0::/\n", {{"memory.max", "9000"}, {"memory.current", "1"}}, "MemAvailable: 1 kB"},
        {9000 + 2048, "0::/\n", {{"memory.max", "9000"}, {"memory.swap.max", "max"}}, swap},
        {9000, "0::/\n", {{"memory.max", "9000"}, {"memory.swap.max", "0"}}, swap},
        {9030,
         "0::/a\n",
         {{"a/memory.max", "9000"}, {"memory.swap.max", "50"}, {"memory.swap.current", "20"}},
         swap},
        {420,
         "5:memory:/m/n\n",
         {{"memory/m/n/memory.limit_in_bytes", "9223372036854771712"},
          {"memory/m/memory.limit_in_bytes", "9000"},
          {"memory/m/memory.usage_in_bytes", "8900"},
          {"memory/m/memory.stat", stat}},
         NULL},
        {150,
         "5:memory:/\n",
         {{"memory/memory.limit_in_bytes", "9000"},
          {"memory/memory.usage_in_bytes", "8900"},
          {"memory/memory.memsw.limit_in_bytes", "9500"},
          {"memory/memory.memsw.usage_in_bytes", "9350"}},
         swap},
    };
    check_limits(cases, COUNT_OF(cases), nz_cgroup_free_bytes);
}

void run_tests(void) {
    RUN(the_pool_starts_only_as_far_as_needed);
    RUN(running_workers_take_on_the_callers_affinity);
    RUN(cgroup_quotas);
    RUN(cgroup_memory_limits);
    RUN(what_a_cgroup_holds_is_not_free_unless_it_is_file_cache);
}

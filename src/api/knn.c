#include "api/knn.h"

enum {
    /* Fewer queries than this are not worth putting in order. */
    LEAST_ORDERED = 64,
    /* Queries are ordered this many at a time, or as many as there are points if that is more. */
    ORDERED_BLOCK = 1 << 21,
    TASKS_PER_THREAD = 16,
    SCAN_GROUP = 64,
    SCAN_GROUP_BYTES = 1 << 20,
};

typedef void range_fn(const struct nz_knn *job, struct nz_worker *worker, size_t begin, size_t end);

struct run {
    struct nz_search *search;
    struct nz_knn job;
    range_fn *kernel;
    size_t count, step;
};

static void run_range(void *context, size_t task, unsigned seat) {
    const struct run *run = context;
    const size_t begin = task * run->step;
    run->kernel(&run->job, &run->search->workers[seat], begin,
                nz_min(begin + run->step, run->count));
}

static bool search_tree(struct run *run) {
    struct nz_search *search = run->search;
    const struct nz_knn *job = &run->job;
    const size_t dims = job->space->dims;
    const size_t each = nz_min(job->points->count, (8 + 4 * job->wanted) << nz_min(dims / 2, 16));
    struct nz_team team = nz_search_team(search, nz_times(job->count, 40 + each * dims / 2));
    run->kernel = job->ordered ? search->kernels->knn_leaves : search->kernels->knn_rows;
    run->count = job->ordered ? job->ordered->node_count : job->count;
    run->step = nz_min(nz_ceil_div(run->count, (size_t)team.threads * TASKS_PER_THREAD), 256);
    if (team.threads == 1)
        run->step = nz_min(run->count, 256);
    const size_t tasks = nz_ceil_div(run->count, run->step);
    team.threads = (unsigned)nz_min(team.threads, tasks);
    return nz_search_hire(search, team.threads, search->kernels->knn_scratch(job)) &&
           nz_parallel(team, tasks, run_range, run);
}

/* Neighbouring queries share a walk, or at least find the same leaves in cache. */
static bool search_tree_in_order(struct run *run, size_t first) {
    const struct nz_knn all = run->job;
    const size_t blocks = nz_ceil_div(all.count, nz_max(ORDERED_BLOCK, all.points->count));
    bool done = true;
    for (size_t block = 0, begin = 0; done && block < blocks; block++, begin += run->job.count) {
        struct nz_cloud ordered;
        run->job.count = (all.count - begin) / (blocks - block);
        if (!nz_search_order(run->search, first + begin, run->job.count, &ordered))
            return false;
        run->job.ordered = &ordered;
        run->job.distances =
            (char *)all.distances + begin * all.k * run->search->kernels->real_bytes;
        run->job.ids = all.ids + begin * all.k;
        done = search_tree(run);
        run->job.ordered = NULL;
        nz_cloud_free(&ordered);
    }
    return done;
}

static void scan_group(void *context, size_t task, unsigned seat) {
    const struct run *run = context;
    const struct nz_search_kernels *kernels = run->search->kernels;
    struct nz_worker *worker = &run->search->workers[seat];
    const size_t first = task * run->step;
    kernels->scan_start(&run->job, worker, first, nz_min(run->step, run->job.count - first));
    kernels->scan_points(&run->job, worker, 0, run->job.points->count);
    kernels->scan_finish(&run->job, worker, 1);
}

/* Each thread keeps its own best for the same few queries. */
static bool scan_sharing_points(struct run *run, struct nz_team team, size_t group) {
    struct nz_search *search = run->search;
    const struct nz_knn *job = &run->job;
    run->kernel = search->kernels->scan_points;
    run->count = job->points->count;
    run->step =
        nz_round_up(nz_ceil_div(run->count, (size_t)team.threads * TASKS_PER_THREAD), NZ_LEAF);
    for (size_t first = 0; first < job->count; first += group) {
        for (size_t seat = 0; seat < team.threads; seat++)
            search->kernels->scan_start(job, &search->workers[seat], first,
                                        nz_min(group, job->count - first));
        if (!nz_parallel(team, nz_ceil_div(run->count, run->step), run_range, run))
            return false;
        search->kernels->scan_finish(job, search->workers, team.threads);
    }
    return true;
}

static bool search_flat(struct run *run) {
    struct nz_search *search = run->search;
    const struct nz_knn *job = &run->job;
    const size_t pair_work = job->points->count * job->space->dims;
    const struct nz_team team =
        nz_search_team(search, nz_times(job->count + 4, pair_work / 32 + 100));
    const bool few = job->count < (size_t)team.threads * SCAN_GROUP / 2;
    size_t group = few ? job->count : nz_round_up(job->count / (4 * (size_t)team.threads), 4);
    group = nz_min(nz_min(group, SCAN_GROUP),
                   SCAN_GROUP_BYTES / search->kernels->scan_scratch(job, 1) + 1);
    if (!nz_search_hire(search, team.threads, search->kernels->scan_scratch(job, group)))
        return false;
    if (few)
        return scan_sharing_points(run, team, group);
    run->step = group;
    return nz_parallel(team, nz_ceil_div(job->count, group), scan_group, run);
}

static void fill_missing(const nearz_table *table) {
    for (size_t slot = 0; slot < table->rows * table->k; slot++) {
        table->ids[slot] = 0;
        if (table->type == NEARZ_FLOAT32)
            ((float *)table->distances)[slot] = INFINITY;
        else
            ((double *)table->distances)[slot] = INFINITY;
    }
}

bool nz_knn_run(struct nz_search *search, enum nz_self self, size_t first,
                const nearz_table *table) {
    const nearz_index *index = search->index;
    if (table->rows == 0 || index->cloud.count == 0) {
        fill_missing(table);
        return true;
    }
    const bool own = self != NZ_SELF_UNKNOWN;
    struct run run = {
        .search = search,
        .job = {.points = &index->cloud,
                .space = &index->space,
                .rows = own ? NULL : nz_search_row(search, first),
                .ordered = own ? &index->cloud : NULL,
                .first_id = own ? first : 0,
                .count = table->rows,
                .self = self,
                .k = table->k,
                .wanted = nz_min(table->k + (self == NZ_SELF_LEFT_OUT), index->cloud.count),
                .limit = search->kernels->limit_for(&index->space, search->options.max_distance),
                .distances = table->distances,
                .ids = table->ids},
    };
    if (index->engine == NEARZ_ENGINE_SCAN)
        return search_flat(&run);
    if (own || table->rows < LEAST_ORDERED)
        return search_tree(&run);
    return search_tree_in_order(&run, first);
}

#include "api/run.h"

#include "base/memory.h"
#include "base/system.h"
#include "kernels/mask.h"

enum {
    /* Fewer queries than this are not worth putting in order. */
    LEAST_ORDERED = 64,
    /* But only ordered ones go in relays, which pay where one thread would do all of them anyway.
     */
    LEAST_RELAYED = 8,
    BRIEF_NANOSECONDS = 50000,
    /* Queries are ordered in blocks: small enough to stay in cache, but dense among the points. */
    LEAST_BLOCK = 1 << 16,
    BLOCK_PER_POINT = 8,
    LARGE_BLOCK = 1 << 21,
    /* A mask is summarised if there are fewer shown points than this to each query. */
    POINTS_PER_MASKED_QUERY = 512,
    TASKS_PER_THREAD = 16,
    TASK_NANOSECONDS = 8000, /* Shorter tasks would break up packets for nothing. */
    MOST_STEP = 256,
    SCAN_GROUP_BYTES = 4 << 20,
    ENTRIES_BETWEEN_CHECKS = 1 << 24,
};

static void gather_findings(struct nz_run *run, struct nz_worker *worker) {
    nz_worker_report(worker);
    if (worker->miscounted)
        run->miscounted = true;
    if (!run->entry_bytes)
        return;
    const size_t before = atomic_fetch_add(&run->counted, worker->counted);
    const size_t after = before + worker->counted;
    worker->counted = 0;
    if (after / ENTRIES_BETWEEN_CHECKS > before / ENTRIES_BETWEEN_CHECKS &&
        nz_times(after, run->entry_bytes) > nz_available_bytes()) {
        run->too_large = true;
        atomic_store(&worker->watch->cancelled, true);
    }
}

static void run_range(void *context, size_t task, unsigned seat) {
    struct nz_run *run = context;
    const size_t begin = task * run->step;
    run->kernel(&run->job, &run->search->workers[seat], begin,
                nz_min(begin + run->step, run->count));
    gather_findings(run, &run->search->workers[seat]);
}

/* Only the order of magnitude matters: it decides whether other threads are woken. */
static size_t tree_nanoseconds(const struct nz_job *job) {
    const size_t dims = job->space->dims;
    const size_t found = job->question == NZ_COUNT || job->question == NZ_TALLY ? 32 : job->wanted;
    const size_t compared = nz_min(job->points->count, (8 + 4 * found) << nz_min(dims / 2, 16));
    const size_t descent = job->ordered == job->points ? 0 : 4 * nz_bit_width(job->points->count);
    return nz_times(job->count, 30 + descent + compared * dims / 2);
}

static bool search_tree(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_job *job = &run->job;
    const struct nz_tree_kernels *kernels = &search->kernels->tree[job->question];
    run->kernel = job->ordered ? kernels->leaves : kernels->rows;
    run->count = job->ordered ? job->ordered->node_count : job->count;
    const size_t nanoseconds = tree_nanoseconds(job);
    struct nz_team team = nz_search_team(search, run->count > 1 ? nanoseconds : 0);
    const size_t shares = team.threads > 1 ? nz_min((size_t)team.threads * TASKS_PER_THREAD,
                                                    nanoseconds / TASK_NANOSECONDS)
                                           : 1;
    run->step = nz_min(nz_ceil_div(run->count, shares), MOST_STEP);
    const size_t tasks = nz_ceil_div(run->count, run->step);
    team.threads = (unsigned)nz_min(team.threads, tasks);
    return nz_search_hire(search, team.threads, kernels->scratch(job)) &&
           nz_parallel(team, tasks, run_range, run);
}

/* Neighbouring queries share a walk, or at least find the same leaves in cache. */
static bool search_tree_in_order(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_job all = run->job;
    const size_t first = (size_t)((const char *)all.rows - (const char *)search->queries.data) /
                         (all.space->dims * search->kernels->real_bytes);
    const size_t dense =
        nz_min(nz_max(LEAST_BLOCK, BLOCK_PER_POINT * all.points->count), LARGE_BLOCK);
    const size_t blocks = nz_ceil_div(all.count, nz_max(dense, all.points->count));
    bool done = true;
    run->job.ordered = &search->ordered;
    for (size_t block = 0; done && block < blocks; block++, run->job.first_row += run->job.count) {
        run->job.count = (all.count - run->job.first_row) / (blocks - block);
        done =
            nz_search_order(search, first + run->job.first_row, run->job.count) && search_tree(run);
    }
    run->job = all;
    return done;
}

/* An estimate, from as many scattered ids as it takes to meet a few shown ones. */
static size_t shown_points(const uint8_t *mask, size_t count) {
    size_t probes = 0;
    size_t hits = 0;
    for (uint32_t place = 0; hits < 8 && probes <= count / 64; probes++, place += 0x9e3779b9U)
        hits += mask[(uint64_t)place * count >> 32] != 0;
    return count * hits / probes;
}

/* With a summary, searches pass over whole subtrees that are hidden. */
static bool allow_for_mask(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_cloud *tree = run->job.points;
    if (!search->shown && run->job.mask && run->job.count > 1 &&
        run->job.count * POINTS_PER_MASKED_QUERY >= shown_points(run->job.mask, tree->id_count)) {
        if (!(search->shown = nz_alloc(tree->node_count, sizeof *search->shown)))
            return false;
        summarise_mask(tree, run->job.mask, search->shown);
    }
    run->job.summarised = search->shown;
    run->job.shown = search->shown ? search->shown : tree->live;
    return true;
}

static void scan_group(void *context, size_t task, unsigned seat) {
    struct nz_run *run = context;
    const struct nz_scan_kernels *kernels = &run->search->kernels->scan;
    struct nz_worker *worker = &run->search->workers[seat];
    const size_t first = task * run->step;
    kernels->start(&run->job, worker, first, nz_min(run->step, run->job.count - first));
    kernels->points(&run->job, worker, 0, run->job.points->count);
    kernels->finish(&run->job, worker, 1);
    gather_findings(run, worker);
}

/* Each thread keeps its own findings for the same few queries. */
static bool scan_sharing_points(struct nz_run *run, struct nz_team team, size_t group) {
    struct nz_search *search = run->search;
    const struct nz_scan_kernels *kernels = &search->kernels->scan;
    const struct nz_job *job = &run->job;
    run->kernel = kernels->points;
    run->count = job->points->count;
    run->step = nz_round_up(
        nz_ceil_div(run->count, team.threads > 1 ? 4 * (size_t)team.threads : 1), NZ_LEAF);
    for (size_t first = 0; first < job->count; first += group) {
        for (size_t seat = 0; seat < team.threads; seat++)
            kernels->start(job, &search->workers[seat], first, nz_min(group, job->count - first));
        if (!nz_parallel(team, nz_ceil_div(run->count, run->step), run_range, run))
            return false;
        kernels->finish(job, search->workers, team.threads);
        gather_findings(run, search->workers);
    }
    return !run->too_large;
}

static bool search_flat(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_scan_kernels *kernels = &search->kernels->scan;
    const struct nz_job *job = &run->job;
    const size_t each = job->points->count * (job->space->dims + 16) / 256 + 500;
    const struct nz_team team = nz_search_team(search, nz_times(job->count + 8, each));
    const bool few = job->count < (size_t)team.threads * NZ_SCAN_GROUP / 4;
    /* Groups of even size, in a number that the threads share evenly. */
    const size_t groups =
        nz_round_up(nz_ceil_div(job->count, NZ_SCAN_GROUP), few ? 1 : team.threads);
    const size_t query_bytes = kernels->scratch(job, 2) - kernels->scratch(job, 1);
    const size_t group = nz_min(nz_min(nz_round_up(nz_ceil_div(job->count, groups), 8), job->count),
                                SCAN_GROUP_BYTES / query_bytes + 1);
    if (!nz_search_hire(search, team.threads, kernels->scratch(job, group)))
        return false;
    if (few)
        return scan_sharing_points(run, team, group);
    run->step = group;
    return nz_parallel(team, nz_ceil_div(job->count, group), scan_group, run);
}

bool nz_run(struct nz_run *run) {
    const struct nz_job *job = &run->job;
    if (!job->points->nodes) {
        const struct nz_job by_id = *job;
        if (job->ordered) {
            run->job.first_place = nz_row_from_id(job->points, job->first_id);
            run->job.count =
                nz_row_from_id(job->points, job->first_id + job->count) - job->first_place;
        }
        const bool done = !job->count || search_flat(run);
        run->job = by_id;
        return done;
    }
    if (!allow_for_mask(run))
        return false;
    const bool brief = job->question == NZ_NEAREST && tree_nanoseconds(job) < BRIEF_NANOSECONDS;
    if (job->ordered || (job->count < (brief ? LEAST_RELAYED : LEAST_ORDERED) &&
                         run->search->kernels->tree[job->question].rows))
        return search_tree(run);
    return search_tree_in_order(run);
}

#include "search/run.h"

#include "base/memory.h"
#include "search/mask.h"
#include "search/mutual.h"
#include "search/shown.h"
#include "search/shown_tree.h"

enum {
    /* Fewer queries than this do not repay putting them in order. */
    LEAST_ORDERED = 64,
    /* Only ordered queries go in relays, though, and those pay from this many on, if the search is
     * so brief that one thread would do all of it anyway. */
    LEAST_RELAYED = 8,
    BRIEF_NANOSECONDS = 50000,
    /* Queries are put in order in batches. Small ones stay in the cache, but a batch must be dense
     * among the points for its packets to share leaves. */
    LEAST_BATCH = 1 << 16,
    BATCH_PER_POINT = 8,
    LARGE_BATCH = 1 << 21,
    /* From under a millisecond to about ten, by the metric. More polls would show in timings. */
    WORK_BETWEEN_POLLS = 1 << 21,
    /* More tasks even out the threads' loads, but shorter ones break up packets. */
    TASKS_PER_THREAD = 16,
    TASK_NANOSECONDS = 8000,
    MOST_STEP = 256,
    SCAN_GROUP_BYTES = 4 << 20, /* long lists make for smaller groups, to keep within this */
};

/* One call of a kernel. It has its own copy of the question, which a poll may change. */
struct task {
    struct nz_run *run;
    struct nz_question question;
};

static void report_answered(struct nz_run *run, struct nz_worker *worker) {
    nz_monitor_advance(&run->search->monitor, worker->answered);
    worker->answered = 0;
}

static bool poll(struct nz_worker *worker) {
    struct task *task = worker->context;
    struct nz_search *search = task->run->search;
    report_answered(task->run, worker);
    if (!nz_monitor_poll(&search->monitor))
        return false;
    if (worker->work >= nz_work_before_summary(&task->question))
        nz_summarise_late(search, &task->question);
    /* While another thread makes the summary, this one looks for it often. */
    worker->next_poll =
        worker->work + nz_min(WORK_BETWEEN_POLLS, nz_work_before_summary(&task->question) / 4);
    return true;
}

static bool make_workers(struct nz_run *run, unsigned threads, size_t scratch_bytes) {
    bool made = nz_search_make_workers(run->search, threads, scratch_bytes);
    for (unsigned thread = 0; made && thread < threads; thread++) {
        struct nz_worker *worker = &run->search->workers[thread];
        worker->poll = poll;
        worker->next_poll = nz_min(WORK_BETWEEN_POLLS, nz_work_before_summary(&run->question));
        made = !run->sink_for || (worker->sink = run->sink_for(run->context, thread));
    }
    return made;
}

static void run_kernel(struct nz_run *run, nz_range_kernel *kernel, struct nz_worker *worker,
                       size_t begin, size_t end) {
    struct task task = {run, run->question};
    if (worker->work >= nz_work_before_summary(&task.question))
        nz_summarise_late(run->search, &task.question);
    worker->context = &task;
    kernel(&task.question, worker, begin, end);
    worker->context = NULL;
}

static void end_task(struct nz_run *run, struct nz_worker *worker) {
    if (worker->sink)
        worker->sink->flush(worker->sink);
    report_answered(run, worker);
    if (run->after_task)
        run->after_task(run->context);
}

static void run_range(void *context, size_t task, unsigned thread) {
    struct nz_run *run = context;
    const size_t begin = task * run->step;
    struct nz_worker *worker = &run->search->workers[thread];
    run_kernel(run, run->kernel, worker, begin, nz_min(begin + run->step, run->count));
    end_task(run, worker);
}

/* Only the order of magnitude matters: it decides whether other threads are woken. */
static size_t tree_nanoseconds(const struct nz_run *run) {
    const struct nz_question *question = &run->question;
    const size_t dims = question->space->dims;
    const size_t points = question->points->count;
    const size_t compared = nz_min(points, (8 + 4 * run->neighbours) << nz_min(dims / 2, 16));
    const size_t descent = question->ordered == question->points ? 0 : 4 * nz_bit_width(points);
    return nz_times(question->count, 30 + descent + compared * dims / 2 + run->extra_nanoseconds);
}

static bool search_tree(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_question *question = &run->question;
    const struct nz_question_kernels *kernels = question->kernels;
    run->kernel = question->ordered ? kernels->leaves : kernels->rows;
    run->count = question->ordered ? question->ordered->node_count : question->count;
    const size_t nanoseconds = tree_nanoseconds(run);
    struct nz_team team = nz_search_team(search, run->count > 1 ? nanoseconds : 0);
    const size_t shares = team.threads > 1 ? nz_min((size_t)team.threads * TASKS_PER_THREAD,
                                                    nanoseconds / TASK_NANOSECONDS)
                                           : 1;
    run->step = nz_min(nz_ceil_div(run->count, shares), MOST_STEP);
    const size_t tasks = nz_ceil_div(run->count, run->step);
    team.threads = (unsigned)nz_min(team.threads, tasks);
    return make_workers(run, team.threads, kernels->scratch(question)) &&
           nz_parallel(team, tasks, run_range, run);
}

/* Neighbouring queries share a walk, or at least find the same leaves in cache. */
static bool search_tree_in_order(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_question all = run->question;
    const size_t first = (size_t)((const char *)all.rows - (const char *)search->queries.data) /
                         (all.space->dims * search->kernels->geometry->real_bytes);
    const size_t points = all.points->count;
    const size_t dense = nz_min(nz_max(LEAST_BATCH, BATCH_PER_POINT * points), LARGE_BATCH);
    const size_t batch = nz_batch_size(all.count, nz_max(dense, points));
    bool done = true;
    run->question.ordered = &search->ordered;
    for (size_t row = 0; done && row < all.count; row += batch) {
        run->question.first_row = row;
        run->question.count = nz_min(batch, all.count - row);
        done = nz_search_order(search, first + row, run->question.count) && search_tree(run);
    }
    run->question = all;
    return done;
}

/* A scan goes by the type of the arithmetic alone, and converts rows as it reads them. */
static const struct nz_scan_kernels *scan_kernels(const struct nz_search *search) {
    return nz_kernels_of(search->queries.type, search->queries.type)->scan;
}

static void scan_group(void *context, size_t task, unsigned thread) {
    struct nz_run *run = context;
    const struct nz_scan_kernels *kernels = scan_kernels(run->search);
    struct nz_worker *worker = &run->search->workers[thread];
    const size_t first = task * run->step;
    kernels->start(&run->question, worker, first, nz_min(run->step, run->question.count - first));
    run_kernel(run, kernels->points, worker, 0, run->question.points->count);
    kernels->finish(&run->question, worker, 1);
    end_task(run, worker);
}

/* With too few queries to share out, threads share the points. Each keeps its own findings for the
 * same queries, which are merged at the end. */
static bool scan_sharing_points(struct nz_run *run, struct nz_team team, size_t group) {
    struct nz_search *search = run->search;
    const struct nz_scan_kernels *kernels = scan_kernels(search);
    const struct nz_question *question = &run->question;
    run->kernel = kernels->points;
    run->count = question->points->count;
    run->step = nz_round_up(
        nz_ceil_div(run->count + 1, team.threads > 1 ? 4 * (size_t)team.threads : 1), NZ_LEAF);
    for (size_t first = 0; first < question->count; first += group) {
        for (size_t thread = 0; thread < team.threads; thread++)
            kernels->start(question, &search->workers[thread], first,
                           nz_min(group, question->count - first));
        if (!nz_parallel(team, nz_ceil_div(run->count, run->step), run_range, run))
            return false;
        kernels->finish(question, search->workers, team.threads);
        end_task(run, search->workers);
    }
    return !nz_monitor_cancelled(team.monitor);
}

static bool search_flat(struct nz_run *run) {
    struct nz_search *search = run->search;
    const struct nz_scan_kernels *kernels = scan_kernels(search);
    const struct nz_question *question = &run->question;
    const size_t each =
        question->points->count * (question->space->dims + 16) / 256 + 500 + run->extra_nanoseconds;
    const struct nz_team team = nz_search_team(search, nz_times(question->count + 8, each));
    const bool few = question->count < (size_t)team.threads * NZ_SCAN_GROUP / 4;
    /* Groups of even size, in a number that the threads share evenly. */
    const size_t groups =
        nz_round_up(nz_ceil_div(question->count, NZ_SCAN_GROUP), few ? 1 : team.threads);
    const size_t query_bytes =
        (kernels->scratch(question, NZ_SCAN_GROUP) - kernels->scratch(question, 0)) / NZ_SCAN_GROUP;
    const size_t group =
        nz_min(nz_min(nz_round_up(nz_ceil_div(question->count, groups), 8), question->count),
               SCAN_GROUP_BYTES / query_bytes + 1);
    if (!make_workers(run, team.threads, kernels->scratch(question, group)))
        return false;
    if (few)
        return scan_sharing_points(run, team, group);
    run->step = group;
    const bool done = nz_find_candidates(search, kernels, team, &run->question) &&
                      nz_parallel(team, nz_ceil_div(question->count, group), scan_group, run);
    nz_free(question->candidates);
    return done;
}

/* Other questions keep values by row or by node, and so need the index's own cloud. */
static bool may_search_only_shown(const struct nz_run *run) {
    const struct nz_kernels *kernels = run->search->kernels;
    const struct nz_question *question = &run->question;
    return question->mask &&
           (question->kernels == kernels->nearest || question->kernels == kernels->radius);
}

static bool search_shown(struct nz_run *run) {
    struct nz_question *question = &run->question;
    if (!may_search_only_shown(run))
        return search_flat(run);
    struct nz_cloud shown;
    bool done = nz_select_shown(run->search, question, &shown);
    question->points = shown.selection ? &shown : question->points;
    done = done && search_flat(run);
    nz_shown_free(&shown);
    return done;
}

static bool run_on_flat(struct nz_run *run) {
    struct nz_question *question = &run->question;
    if (question->ordered == question->points) {
        question->first_position = nz_row_from_id(question->points, question->first_id);
        question->count = nz_row_from_id(question->points, question->first_id + question->count) -
                          question->first_position;
    }
    return !question->count || search_shown(run);
}

static bool run_on_tree(struct nz_run *run) {
    struct nz_question *question = &run->question;
    if (!nz_prepare_mask(run->search, question) ||
        (may_search_only_shown(run) && !nz_use_shown_tree(run->search, question)))
        return false;
    const bool relayed = question->kernels->relays && tree_nanoseconds(run) < BRIEF_NANOSECONDS;
    const bool few = question->count < (relayed ? LEAST_RELAYED : LEAST_ORDERED);
    if (question->ordered || (few && question->kernels->rows))
        return search_tree(run);
    return search_tree_in_order(run);
}

bool nz_run(struct nz_run *run) {
    const struct nz_question asked = run->question;
    const bool done = asked.points->nodes ? run_on_tree(run) : run_on_flat(run);
    run->question = asked;
    return done;
}

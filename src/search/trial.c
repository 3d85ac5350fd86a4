#include "search/trial.h"

#include "base/memory.h"
#include "base/os.h"
#include "search/nearest.h"
#include "search/stream.h"
#include "search/within.h"

enum {
    /* A trial takes this many consecutive nodes at a time: enough to fill packets and to share the
     * cache as a whole search would, and few enough to sample several places. */
    TRIAL_NODES = 4,
    LEAST_PLACES = 4,
    /* Coordinates that a tree compares in a nanosecond. It turns a budget into a limit on work. */
    WORK_PER_NANOSECOND = 12,
    MOST_ORDERED = 1 << 20,
};

/* Gives every row the same place. */
struct discarding_sink {
    struct nz_sink sink;
    struct nz_row row;
};

static struct nz_row same_row(struct nz_sink *sink, size_t row, size_t count) {
    (void)row;
    (void)count;
    return ((struct discarding_sink *)sink)->row;
}

static bool give_up(struct nz_worker *worker) {
    (void)worker;
    return false;
}

static double time_places(struct nz_run *run, struct nz_sink *sink, size_t wanted, double budget) {
    const struct nz_question *question = &run->question;
    if (!nz_search_make_workers(run->search, 1, question->kernels->scratch(question)))
        return INFINITY;
    struct nz_worker *worker = run->search->workers;
    worker->sink = sink;
    worker->poll = give_up;
    worker->next_poll = (size_t)fmin(budget * WORK_PER_NANOSECOND, 1e18);
    const struct nz_cloud *ordered = question->ordered;
    nz_range_kernel *kernel = ordered ? question->kernels->leaves : question->kernels->rows;
    const size_t step = ordered ? TRIAL_NODES : 1;
    const size_t all = ordered ? ordered->node_count : question->count;
    const uint64_t start = nz_now();
    double spent = 0;
    size_t place = 0;
    while (place < nz_ceil_div(all, step) && spent < budget && worker->work < worker->next_poll &&
           (worker->answered < wanted || place < LEAST_PLACES)) {
        /* Steps of the golden ratio spread any number of places evenly. */
        const size_t begin =
            ordered ? (uint32_t)(place * 0x9e3779b9U) * (uint64_t)all >> 32 : place;
        kernel(question, worker, begin, nz_min(begin + step, all));
        spent = (double)(nz_now() - start);
        place++;
    }
    return spent / (double)nz_max(worker->answered, 1);
}

double nz_time_tree(struct nz_search *search, struct nz_workload workload, size_t wanted,
                    double budget) {
    const size_t count =
        search->own ? search->queries.count : nz_min(search->queries.count, MOST_ORDERED);
    struct nz_run run = {search, .question = nz_search_question(search, 0, count)};
    if (!search->own && count > wanted) {
        if (!nz_search_order(search, 0, count))
            return INFINITY;
        run.question.ordered = &search->ordered;
    }
    search->options.max_distance = workload.radius;
    const size_t k = nz_min(workload.k, nz_index_count(search->index));
    struct nz_nearest nearest = {0};
    struct nz_radius radius = {.most = search->index->cloud.count};
    int64_t *memory = radius.counts = nz_alloc(k ? 2 * k : count, sizeof *memory);
    if (!memory)
        return INFINITY;
    if (k)
        nz_ask_nearest(&run, &nearest, run.question.self, k);
    else
        nz_ask_radius(&run, &radius, (nearz_radii){&workload.radius, 1});
    struct discarding_sink sink = {{.reserve = same_row}, {memory, memory + k}};
    const double time = time_places(&run, &sink.sink, wanted, budget);
    nz_free(memory);
    return time;
}

struct reaches {
    size_t k;
    double *radii;
};

static bool note_reaches(void *context, const struct nz_batch *batch) {
    const struct reaches *reaches = context;
    for (const nearz_neighborhood *row = batch->neighborhoods;
         row < batch->neighborhoods + batch->count; row++)
        if (row->count == reaches->k)
            reaches->radii[row->query] = row->distances[row->count - 1];
    return true;
}

double nz_time_scan(struct nz_search *search, struct nz_workload workload, double *radii) {
    const size_t count = search->queries.count;
    for (size_t i = 0; i < count; i++)
        radii[i] = workload.radius;
    search->options.max_distance = workload.radius;
    search->options.omit_distances = false;
    struct reaches reaches = {workload.k, radii};
    const struct nz_stream stream = {workload.k, .reduce = note_reaches, .context = &reaches};
    int64_t *counts = nz_alloc(count, sizeof *counts);
    const uint64_t start = nz_now();
    const bool done = counts && (workload.k ? !nz_stream_neighborhoods(search, &stream, 0, count)
                                            : nz_fill_counts(search, (nearz_radii){radii, 1}, 0,
                                                             count, SIZE_MAX, counts));
    const double spent = (double)(nz_now() - start);
    nz_free(counts);
    return done ? spent * (double)nz_max(search->worker_count, 1) / (double)count : INFINITY;
}

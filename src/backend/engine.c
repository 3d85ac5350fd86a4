#include "backend/engine.h"

#include "backend/estimate.h"
#include "base/error.h"
#include "base/memory.h"
#include "index/companion.h"

enum {
    TREE_DIMS = 7, /* up to here, a tree always wins */
    PROBES = 16,

    /* The first choice is made on a sample of one point in 16, whose nearest neighbours are about
     * as far as the tenth among all. A small table is thinned less, or it would lose its clusters.
     * The cap keeps the choice cheap beside the build of a scan. */
    FIRST_THINNING = 16,
    LEAST_SAMPLE = 2048,
    LEAST_SAMPLE_BYTES = 256 << 10,
    MOST_SAMPLE = 8192,
    /* A call's true radii are known, so its sample needs no near neighbours and can be thinner. */
    LATER_THINNING = 64,

    /* The engines are compared at most once in this many queries, and trials may take about one
     * part in TRIAL_SHARE of what a scan of those would. Lower values notice a change of work
     * sooner, and cost more while nothing changes. */
    LEAST_QUERIES = 64,
    TRIAL_SHARE = 24,
    MOST_TRIED = 1024,
    /* A tree this many times quicker than the estimate for a scan wins without timing the scan. */
    CLEAR_LEAD = 5,
    /* With fewer points than this to each query, a tree answers in packets, which cost far less. */
    POINTS_PER_PACKET_QUERY = 40,
};

static size_t sample_size(const nearz_points *points, size_t thinned) {
    const size_t row_bytes =
        points->dims * nz_type_bytes(nz_result_type(points->type, points->type));
    const size_t least = nz_min(LEAST_SAMPLE, nz_ceil_div(LEAST_SAMPLE_BYTES, row_bytes));
    return nz_min(nz_max(thinned, least), points->count);
}

nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options) {
    if (points->dims <= TREE_DIMS)
        return NEARZ_ENGINE_ZCURVE;
    void *memory =
        points->count ? nz_alloc(PROBES, points->dims * nz_type_bytes(points->type)) : NULL;
    if (!memory)
        return NEARZ_ENGINE_SCAN;
    const nearz_points probes = nz_sample_rows(points, nz_min(PROBES, points->count), memory);
    const size_t sample = sample_size(points, nz_min(points->count / FIRST_THINNING, MOST_SAMPLE));
    const double scan = nz_scan_query_cost(points, options);
    const double tree = nz_tree_query_cost(points, options, sample, &probes, NULL, scan);
    nz_free(memory);
    return tree <= scan ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
}

/* One comparison of the engines. Times are for one query on one thread. */
struct comparison {
    const nearz_index *index;
    const nearz_index *tree, *scan; /* one may not exist yet */
    nearz_points shape;             /* of the points, without their data */
    const nearz_points *queries;
    size_t rows;
    nearz_search_options options; /* without the callback */
    struct nz_workload workload;
    double asked; /* queries since the last verdict, this call's included */
    double scan_estimate;

    nearz_points probes; /* a few of the queries */
    double radii[PROBES];
    void *memory;
    struct nz_monitor monitor; /* for a build */
};

enum verdict { USE_TREE, USE_SCAN, UNDECIDED /* until more queries have come */ };

static double time_tree_on(const struct comparison *comparison, const nearz_points *queries,
                           size_t wanted, double budget) {
    struct nz_search search;
    if (nz_search_start(&search, comparison->tree, queries, &comparison->options))
        return INFINITY;
    const double time = nz_time_tree(&search, comparison->workload, wanted, budget);
    (void)nz_search_end(&search, NEARZ_OK);
    return time;
}

static double time_tree(const struct comparison *comparison) {
    const double share = comparison->asked / TRIAL_SHARE;
    const double budget = share * comparison->scan_estimate;
    const size_t wanted = (size_t)fmin(share, MOST_TRIED);
    if (!comparison->queries)
        return time_tree_on(comparison, NULL, wanted, budget);
    nearz_points probes = comparison->probes;
    probes.count = nz_min(probes.count, wanted + 1);
    const double alone = time_tree_on(comparison, &probes, probes.count, budget);
    if (alone * CLEAR_LEAD < comparison->scan_estimate || comparison->rows <= wanted ||
        comparison->rows * POINTS_PER_PACKET_QUERY < comparison->shape.count)
        return alone;
    return time_tree_on(comparison, comparison->queries, wanted, budget);
}

/* Also finds the probes' radii. */
static double time_scan(struct comparison *comparison) {
    struct nz_workload workload = comparison->workload;
    if (!comparison->queries) {
        const nearz_points rows = nz_given_rows(comparison->scan);
        comparison->probes = nz_sample_rows(&rows, nz_min(PROBES, rows.count), comparison->memory);
        workload.k += workload.k > 0; /* Each finds itself too. */
    }
    struct nz_search search;
    if (nz_search_start(&search, comparison->scan, &comparison->probes, &comparison->options))
        return INFINITY;
    const double time = nz_time_scan(&search, workload, comparison->radii);
    (void)nz_search_end(&search, NEARZ_OK);
    /* Reading the points costs a group about as much as 8 more queries, and the call's groups may
     * be larger than the probes'. */
    const double probes = (double)comparison->probes.count;
    const double group = (double)nz_min(comparison->rows, NZ_SCAN_GROUP);
    return time * probes / (probes + 8) * (group + 8) / group;
}

/* Builds the other engine, if saving that much on each query since the last verdict would have paid
 * for it. */
static const nearz_index *build_if_repaid(struct comparison *comparison, nearz_engine engine,
                                          double saving) {
    if (saving * comparison->asked > nz_build_cost(&comparison->shape, engine))
        (void)nz_build_companion(comparison->index, NZ_OTHER_ENGINE, &comparison->monitor);
    return nz_companion(comparison->index, NZ_OTHER_ENGINE);
}

static enum verdict compare_without_tree(struct comparison *comparison) {
    const double scan = time_scan(comparison);
    if (scan == INFINITY)
        return UNDECIDED;
    const nearz_points rows = nz_given_rows(comparison->scan);
    const double estimate = nz_tree_query_cost(&rows, &comparison->scan->options,
                                               sample_size(&rows, rows.count / LATER_THINNING),
                                               &comparison->probes, comparison->radii, scan / 4);
    if (estimate >= scan)
        return USE_SCAN;
    if (!(comparison->tree = build_if_repaid(comparison, NEARZ_ENGINE_ZCURVE, scan - estimate)))
        return UNDECIDED;
    /* An interruption in one brief timing must not hand a long call to a far slower tree. */
    const double tree = time_tree(comparison);
    return tree < scan && tree < time_scan(comparison) ? USE_TREE : USE_SCAN;
}

static enum verdict compare(struct comparison *comparison) {
    if (!comparison->tree)
        return compare_without_tree(comparison);
    const double tree = time_tree(comparison);
    if (tree * CLEAR_LEAD < comparison->scan_estimate)
        return USE_TREE;
    if (!comparison->scan &&
        !(comparison->scan =
              build_if_repaid(comparison, NEARZ_ENGINE_SCAN, tree - comparison->scan_estimate / 2)))
        return UNDECIDED;
    const bool worth_timing =
        comparison->asked >= TRIAL_SHARE * (double)nz_min(comparison->rows, PROBES);
    return tree < (worth_timing ? time_scan(comparison) : comparison->scan_estimate) ? USE_TREE
                                                                                     : USE_SCAN;
}

/* While the other engine is built, the caller's callback can cancel, and sees no progress. */
struct waiting {
    const nearz_search_options *options;
    size_t rows;
};

static int report_waiting(void *context, size_t done, size_t total) {
    (void)done;
    (void)total;
    const struct waiting *waiting = context;
    return waiting->options->progress(waiting->options->progress_context, 0, waiting->rows);
}

static nearz_status reconsider(struct comparison *comparison, const nearz_search_options *options) {
    const nearz_index *index = comparison->index;
    const nearz_points *queries = comparison->queries;
    struct nz_engine_choice *choice = (struct nz_engine_choice *)&index->choice;
    const nearz_type type = queries ? queries->type : index->type;
    if (!(comparison->memory = nz_alloc(PROBES, index->dims * nz_type_bytes(type))))
        return NEARZ_OK;
    if (queries)
        comparison->probes =
            nz_sample_rows(queries, nz_min(PROBES, queries->count), comparison->memory);
    comparison->options = *options;
    comparison->options.progress = NULL;
    struct waiting waiting = {options, comparison->rows};
    nz_monitor_start(&comparison->monitor, options->progress ? report_waiting : NULL, &waiting, 1);
    const enum verdict verdict = compare(comparison);
    nz_free(comparison->memory);
    if (verdict == UNDECIDED) {
        choice->due = 2 * (size_t)comparison->asked;
    } else {
        choice->uses_companion = (verdict == USE_TREE) != (index->cloud.nodes != NULL);
        choice->asked = choice->due = 0;
    }
    return nz_monitor_cancelled(&comparison->monitor) ? nz_stopped(&comparison->monitor) : NEARZ_OK;
}

nearz_status nz_choose_index(const nearz_index **index, const nearz_points *queries, size_t rows,
                             const nearz_search_options *options, struct nz_workload workload) {
    const nearz_index *own = *index;
    if (!own->choose_engine || own->dims <= TREE_DIMS || !(workload.radius >= 0))
        return NEARZ_OK;
    rows = queries ? queries->count : nz_min(rows, nz_index_count(own));
    /* One query on a tree is promised to allocate nothing. */
    if (!rows || !nz_index_count(own) || (rows == 1 && own->cloud.nodes))
        return NEARZ_OK;
    struct nz_engine_choice *choice = (struct nz_engine_choice *)&own->choice;
    const nearz_index *other = nz_companion(own, NZ_OTHER_ENGINE);
    struct comparison comparison = {
        .index = own,
        .tree = own->cloud.nodes ? own : other,
        .scan = own->cloud.nodes ? other : own,
        .shape = {NULL, nz_index_count(own), own->dims, own->type},
        .queries = queries,
        .rows = rows,
        .workload = workload,
        .asked = (double)(atomic_fetch_add(&choice->asked, rows) + rows),
    };
    const double group = (double)nz_min(rows, NZ_SCAN_GROUP);
    comparison.scan_estimate =
        nz_scan_query_cost(&comparison.shape, &own->options) * (group + 8) / group;
    /* No tree can pay before scans have taken as long as its build. */
    const bool could_pay =
        comparison.tree || comparison.asked * comparison.scan_estimate >
                               nz_build_cost(&comparison.shape, NEARZ_ENGINE_ZCURVE);
    nearz_status status = NEARZ_OK;
    if (could_pay && comparison.asked >= (double)nz_max(choice->due, LEAST_QUERIES))
        status = reconsider(&comparison, options);
    if (choice->uses_companion && (other = nz_companion(own, NZ_OTHER_ENGINE)))
        *index = other;
    return status;
}

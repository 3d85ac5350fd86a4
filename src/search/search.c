#include "search/search.h"

#include "base/error.h"
#include "base/memory.h"
#include "index/change.h"
#include "index/companion.h"

static unsigned wanted_threads(const struct nz_search *search) {
    return search->options.threads ? search->options.threads : search->index->options.threads;
}

/* Values in a task of widening: some tens of microseconds, most of it touching new pages. */
enum { WIDENED_VALUES = 1 << 15 };

struct widening {
    nearz_points from; /* with each value as a row of its own */
    double *to;
};

static void widen_part(void *context, size_t part, unsigned thread) {
    (void)thread;
    const struct widening *widening = context;
    const size_t first = part * WIDENED_VALUES;
    const nearz_points values = nz_points_from(
        &widening->from, first, nz_min(WIDENED_VALUES, widening->from.count - first));
    nz_convert(&values, NEARZ_FLOAT64, widening->to + first);
}

static bool widen_queries(struct nz_search *search) {
    const size_t values = search->queries.count * search->queries.dims;
    double *doubles = search->local_widened;
    if (values > NZ_LOCAL_VALUES &&
        !(doubles = search->widened = nz_alloc(values, sizeof *doubles)))
        return false;
    struct widening widening = {{search->queries.data, values, 1, search->queries.type}, doubles};
    search->queries.data = doubles;
    search->queries.type = NEARZ_FLOAT64;
    return nz_parallel(nz_search_team(search, values / 2), nz_ceil_div(values, WIDENED_VALUES),
                       widen_part, &widening);
}

static nearz_status map_queries(struct nz_search *search) {
    nearz_points *queries = &search->queries;
    const size_t bytes =
        nz_times(queries->count, nz_mapped_row_bytes(search->index, queries->type));
    struct nz_mapping mapping = nz_mapping_of(search->index);
    mapping.to = search->local_mapped;
    if (bytes > sizeof search->local_mapped && !(mapping.to = search->mapped = nz_alloc(bytes, 1)))
        return nz_search_step(search, false);
    const struct nz_source source = nz_source_of(queries, wanted_threads(search), &search->monitor);
    return nz_map_points(&mapping, source.team, "queries", queries);
}

static nearz_status take_queries(struct nz_search *search, const nearz_points *queries,
                                 bool *tiny) {
    search->queries = *queries;
    search->result_type = nz_result_type(search->index->type, queries->type);
    nearz_status status = NEARZ_OK;
    if (search->result_type != search->index->type)
        status = nz_index_for_doubles(search->index, &search->index);
    if (!status && search->result_type != queries->type)
        status = nz_search_step(search, widen_queries(search));
    const nearz_index *index = search->index;
    if (!status && index->map)
        status = map_queries(search);
    return status ? status
                  : nz_check_queries(&index->space, &index->extent, &search->queries,
                                     wanted_threads(search), tiny);
}

nearz_status nz_search_start(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options) {
    nearz_status status = index->changes ? nz_index_catch_up(index) : NEARZ_OK;
    if (status)
        return status;
    search->index = index;
    search->options = *options;
    search->result_type = index->type;
    search->own = !queries;
    search->queries =
        (nearz_points){NULL, index->cloud.id_count, index->space.dims, index->stored_type};
    search->widened = search->mapped = search->workers = NULL;
    atomic_init(&search->shown, NULL);
    atomic_init(&search->summarising, false);
    search->ordered.count = search->shown_tree.count = search->work = search->worker_count = 0;
    nz_monitor_start(&search->monitor, options->progress, options->progress_context,
                     queries ? queries->count : index->cloud.id_count);
    bool tiny = false;
    if (queries && (status = take_queries(search, queries, &tiny)))
        return nz_search_end(search, status);

    index = search->index;
    search->kernels = nz_kernels_of(index->stored_type, search->queries.type);
    search->space = index->space;
    if (index->stored_type != search->queries.type) /* No float is tiny as a double. */
        search->space.refine &= ~(unsigned)NZ_REFINE_TINY;
    nz_allow_for_tiny(&search->space, tiny);
    if (nz_search_narrows(search))
        search->space.report = NZ_REPORT_ARC_SINGLE;
    return NEARZ_OK;
}

static void free_workers(struct nz_search *search) {
    for (size_t i = 0; i < search->worker_count; i++)
        search->work += search->workers[i].work;
    if (search->workers != &search->local_worker)
        nz_free(search->workers);
    search->workers = NULL;
    search->worker_count = 0;
}

nearz_status nz_search_end(struct nz_search *search, nearz_status status) {
    free_workers(search);
    if (search->ordered.count)
        nz_cloud_free(&search->ordered);
    if (search->shown_tree.count)
        nz_cloud_free(&search->shown_tree);
    nz_free(search->shown);
    nz_free(search->widened);
    nz_free(search->mapped);
    return status ? status : nz_completed(&search->monitor);
}

nearz_status nz_search_step(struct nz_search *search, bool completed) {
    return completed ? NEARZ_OK : nz_stopped(&search->monitor);
}

struct nz_question nz_search_question(struct nz_search *search, size_t first, size_t count) {
    const struct nz_cloud *cloud = &search->index->cloud;
    return (struct nz_question){

        .points = cloud,
        .space = &search->space,
        .mask = search->options.mask,
        .shown = cloud->live,
        .rows = search->own ? NULL : nz_points_from(&search->queries, first, count).data,
        .ordered = search->own ? cloud : NULL,
        .first_id = search->own ? first : 0,
        .count = count,
        .self = search->own ? NZ_SELF_LEFT_OUT : NZ_SELF_UNKNOWN,
    };
}

struct nz_team nz_search_team(struct nz_search *search, size_t nanoseconds) {
    return (struct nz_team){nz_threads_for(wanted_threads(search), nanoseconds), &search->monitor};
}

bool nz_search_make_workers(struct nz_search *search, unsigned count, size_t scratch_bytes) {
    free_workers(search);
    char *scratch = search->local_scratch;
    search->workers = &search->local_worker;
    if (count > 1 || scratch_bytes > sizeof search->local_scratch) {
        search->workers = nz_alloc(count, sizeof *search->workers + scratch_bytes);
        if (!search->workers)
            return false;
        scratch = (char *)(search->workers + count);
    }
    for (size_t i = 0; i < count; i++)
        search->workers[i] = (struct nz_worker){.scratch = scratch + i * scratch_bytes,

                                                .next_poll = SIZE_MAX};
    search->worker_count = count;
    return true;
}

bool nz_search_build_tree(struct nz_search *search, const nearz_points *points,
                          struct nz_cloud *tree) {
    const struct nz_source source = nz_source_of(points, wanted_threads(search), &search->monitor);
    double *box = nz_alloc(2 * points->dims, sizeof *box);
    *tree = (struct nz_cloud){0};
    const bool built = box && nz_box_of_rows(&source, box, &(bool){false}) &&
                       nz_build_tree(&source, NZ_CUT_CURVE, box, tree);
    nz_free(box);
    if (!built)
        nz_cloud_free(tree);
    return built;
}

bool nz_search_order(struct nz_search *search, size_t first, size_t count) {
    if (search->ordered.count == count && search->ordered_first == first)
        return true;
    if (search->ordered.count)
        nz_cloud_free(&search->ordered);
    search->ordered_first = first;
    const nearz_points queries = nz_points_from(&search->queries, first, count);
    return nz_search_build_tree(search, &queries, &search->ordered);
}

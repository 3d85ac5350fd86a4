#include "api/search.h"

#include "api/change.h"
#include "api/check.h"
#include "api/device.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"

static unsigned wanted_threads(const struct nz_search *search) {
    return search->options.threads ? search->options.threads : search->index->options.threads;
}

static bool widen_queries(struct nz_search *search) {
    const size_t values = search->queries.count * search->queries.dims;
    double *wide = search->local_widened;
    if (values > NZ_LOCAL_VALUES && !(wide = search->widened = nz_alloc(values, sizeof *wide)))
        return false;
    nz_widen(search->queries.data, values, wide);
    search->queries.data = wide;
    search->queries.type = NEARZ_FLOAT64;
    return true;
}

static nearz_status map_queries(struct nz_search *search) {
    nearz_points *queries = &search->queries;
    const size_t bytes =
        nz_times(queries->count, nz_mapped_row_bytes(search->index, queries->type));
    struct nz_mapping mapping = {.to = search->local_mapped};
    if (bytes > sizeof search->local_mapped && !(mapping.to = search->mapped = nz_alloc(bytes, 1)))
        return nz_search_step(search, false);
    const struct nz_source source = nz_source_of(queries, wanted_threads(search), &search->watch);
    return nz_map_points(search->index, &source, &mapping, "queries", queries);
}

static nearz_status take_queries(struct nz_search *search, const nearz_points *queries) {
    search->queries = *queries;
    nearz_status status = NEARZ_OK;
    if (queries->type == NEARZ_FLOAT64) {
        search->result_type = NEARZ_FLOAT64;
        status = nz_index_for_doubles(search->index, &search->index);
    } else if (search->index->type == NEARZ_FLOAT64) {
        status = nz_search_step(search, widen_queries(search));
    }
    if (!status && search->index->map)
        status = map_queries(search);
    return status ? status : nz_check_queries(search->index, &search->queries);
}

nearz_status nz_check_search(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    search->options = nearz_search_defaults();
    nearz_status status = nz_read_options(&search->options, sizeof search->options, options);
    if (status)
        return status;
    if (search->options.mask && search->options.mask_count != index->cloud.id_count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the mask has length %zu, but the index has %zu ids",
                       search->options.mask_count, index->cloud.id_count);
    if (!queries || (status = nz_check_shape(queries, "queries")))
        return status;
    if (queries->dims != index->dims)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "queries have %zu dimensions, but the index has %zu",
                       queries->dims, index->dims);
    return NEARZ_OK;
}

nearz_status nz_search_start(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options) {
    if (index && index->on_device)
        return nz_device_lacks("any other search, or a prediction");
    nearz_status status = nz_check_search(search, index, queries, options);
    if (status || (index->changes && (status = nz_index_catch_up(index))))
        return status;
    search->index = index;
    search->result_type = index->type;
    search->own = !queries;
    search->queries =
        (nearz_points){NULL, index->cloud.id_count, index->space.dims, index->stored_type};
    search->widened = search->mapped = search->workers = NULL;
    search->shown = NULL;
    search->ordered.count = search->work = search->worker_count = 0;
    nz_watch_start(&search->watch, search->options.progress, search->options.progress_context,
                   queries ? queries->count : index->cloud.id_count);
    if (queries && (status = take_queries(search, queries)))
        return nz_search_end(search, status);

    index = search->index;
    const enum nz_precision precision = index->stored_type == NEARZ_FLOAT64     ? NZ_DOUBLE
                                        : search->queries.type == NEARZ_FLOAT64 ? NZ_MIXED
                                                                                : NZ_SINGLE;
    search->kernels = &nz_kernels_for(precision)->search;
    search->space = index->space;
    if (precision == NZ_SINGLE)
        search->space.periods = index->single_periods;
    if (nz_search_narrows(search))
        search->space.report = NZ_REPORT_ARC_SINGLE;
    return NEARZ_OK;
}

static void dismiss_workers(struct nz_search *search) {
    for (size_t i = 0; i < search->worker_count; i++)
        search->work += search->workers[i].work;
    if (search->workers != &search->local_worker)
        nz_free(search->workers);
    search->workers = NULL;
    search->worker_count = 0;
}

nearz_status nz_search_end(struct nz_search *search, nearz_status status) {
    dismiss_workers(search);
    if (search->ordered.count)
        nz_cloud_free(&search->ordered);
    nz_free(search->shown);
    nz_free(search->widened);
    nz_free(search->mapped);
    return status ? status : nz_outcome(&search->watch, true);
}

nearz_status nz_search_step(struct nz_search *search, bool completed) {
    return completed ? NEARZ_OK : nz_outcome(&search->watch, false);
}

struct nz_job nz_search_job(struct nz_search *search, enum nz_question question, size_t first,
                            size_t count) {
    const struct nz_cloud *cloud = &search->index->cloud;
    return (struct nz_job){
        .question = question,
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
    return (struct nz_team){nz_threads_for(wanted_threads(search), nanoseconds), &search->watch};
}

bool nz_search_hire(struct nz_search *search, unsigned count, size_t scratch_bytes) {
    dismiss_workers(search);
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
                                                .watch = &search->watch,
                                                .next_poll = NZ_WORK_BETWEEN_POLLS};
    search->worker_count = count;
    return true;
}

bool nz_search_order(struct nz_search *search, size_t first, size_t count) {
    if (search->ordered.count == count && search->ordered_first == first)
        return true;
    if (search->ordered.count)
        nz_cloud_free(&search->ordered);
    search->ordered_first = first;
    const nearz_points queries = nz_points_from(&search->queries, first, count);
    const struct nz_source source = nz_source_of(&queries, wanted_threads(search), &search->watch);
    double *box = nz_alloc(2 * queries.dims, sizeof *box);
    const bool built = box && nz_find_box(&source, NULL, count, box) &&
                       nz_build_tree(&source, NZ_CUT_CURVE, box, &search->ordered);
    nz_free(box);
    return built;
}

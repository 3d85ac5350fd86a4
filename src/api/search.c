#include "api/search.h"

#include "api/check.h"
#include "api/error.h"
#include "base/memory.h"

static bool widen_queries(struct nz_search *search) {
    const size_t values = search->queries.count * search->queries.dims;
    double *wide = search->local_values;
    if (values > NZ_LOCAL_VALUES && !(wide = search->converted = nz_alloc(values, sizeof *wide)))
        return false;
    const float *narrow = search->queries.data;
    for (size_t i = 0; i < values; i++)
        wide[i] = narrow[i];
    search->queries.data = wide;
    search->queries.type = NEARZ_FLOAT64;
    return true;
}

static nearz_status take_queries(struct nz_search *search, const nearz_points *queries) {
    const nearz_index *index = search->index;
    const nearz_status status = nz_check_shape(queries, "queries");
    if (status)
        return status;
    if (queries->dims != nearz_index_dims(index))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "queries have %zu dimensions, but the index has %zu",
                       queries->dims, nearz_index_dims(index));
    search->queries = *queries;
    if (queries->type == NEARZ_FLOAT32 && index->type == NEARZ_FLOAT64 && !widen_queries(search))
        return nz_outcome(&search->watch, false);
    return nz_check_queries(index, &search->queries);
}

nearz_status nz_search_start(struct nz_search *search, const nearz_index *index,
                             const nearz_points *queries, const nearz_search_options *options,
                             size_t total) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    search->index = index;
    search->options = nearz_search_defaults();
    nearz_status status = nz_read_options(&search->options, sizeof search->options, options);
    if (status)
        return status;
    nz_watch_start(&search->watch, search->options.progress, search->options.progress_context,
                   total);
    search->queries = (nearz_points){NULL, 0, index->space.dims, index->type};
    search->converted = search->workers = NULL;
    search->worker_count = 0;
    search->work = 0;
    if (queries && (status = take_queries(search, queries))) {
        nz_free(search->converted);
        return status;
    }
    const enum nz_precision precision = index->type == NEARZ_FLOAT64            ? NZ_DOUBLE
                                        : search->queries.type == NEARZ_FLOAT64 ? NZ_MIXED
                                                                                : NZ_SINGLE;
    search->kernels = &nz_kernels_for(precision)->search;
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

void nz_search_free(struct nz_search *search) {
    dismiss_workers(search);
    nz_free(search->converted);
}

nearz_status nz_search_end(struct nz_search *search, bool completed) {
    nz_search_free(search);
    return nz_outcome(&search->watch, completed);
}

struct nz_team nz_search_team(struct nz_search *search, size_t nanoseconds) {
    const unsigned wanted =
        search->options.threads ? search->options.threads : search->index->threads;
    return (struct nz_team){nz_threads_for(wanted, nanoseconds), &search->watch};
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
        search->workers[i] = (struct nz_worker){scratch + i * scratch_bytes, &search->watch, 0,
                                                NZ_WORK_BETWEEN_POLLS};
    search->worker_count = count;
    return true;
}

bool nz_search_order(struct nz_search *search, size_t first, size_t count,
                     struct nz_cloud *ordered) {
    const size_t dims = search->queries.dims;
    const struct nz_source source = {
        .rows = {nz_search_row(search, first), count, dims},
        .kernels = nz_build_kernels_for(search->queries.type),
        .team = nz_search_team(search, nz_build_nanoseconds(count, dims)),
    };
    double *box = nz_alloc(2 * dims, sizeof *box);
    const bool built = box && nz_find_box(&source, NULL, count, box) &&
                       nz_build_tree(&source, NZ_CUT_CURVE, box, ordered);
    nz_free(box);
    return built;
}

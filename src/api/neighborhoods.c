#include "api/check.h"
#include "search/stream.h"

struct callback {
    nearz_reducer reducer;
    void *context;
    nz_float_mode mode; /* the caller's, also on the pool's threads */
};

static bool call_back(void *context, const struct nz_batch *batch) {
    const struct callback *callback = context;
    nz_set_float_mode(callback->mode);
    const int cancel =
        callback->reducer(callback->context, batch->neighborhoods, batch->count, batch->thread);
    nz_set_float_mode(NZ_STANDARD_MODE);
    return !cancel;
}

nearz_status nearz_for_each_neighborhood(const nearz_index *index, const nearz_points *queries,
                                         size_t k, nearz_self self,
                                         const nearz_search_options *options, nearz_reducer reducer,
                                         void *context) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!reducer)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "reducer must not be NULL");
    struct nz_search search;
    nearz_status status = nz_check_self(self);
    if (status || (status = nz_check_and_choose(&search, index, queries, options,
                                                (struct nz_workload){k, NZ_MAX_DISTANCE})))
        return status;
    struct callback callback = {reducer, context, nz_float_scope.mode};
    const struct nz_stream stream = {k, self, .reduce = call_back, .context = &callback};
    if (!(status = nz_check_thresholds(index, (nearz_radii){&search.options.max_distance, 1}, 1)) &&
        !(status = nz_check_order(search.options.order)))
        status = nz_stream_neighborhoods(&search, &stream, 0, search.queries.count);
    return nz_search_end(&search, status);
}

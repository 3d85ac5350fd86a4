#include "search/shards.h"

#include "api/check.h"

nearz_status nearz_shard_nearest(nearz_shard shard, const nearz_points *queries,
                                 const nearz_search_options *options, const nearz_table *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_search search;
    const struct nz_workload workload = {result ? result->k : 1, NZ_MAX_DISTANCE};
    nearz_status status = nz_check_and_choose(&search, shard.index, queries, options, workload);
    if (status)
        return status;
    const size_t count = shard.index->cloud.id_count;
    status = result && result->rows == search.queries.count && (shard.ids || !count)
                 ? nz_check_table(shard.index, result, search.queries.type, &search.options)
                 : NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "a shard needs its ids, and a result with a row for each query");
    return nz_search_end(&search, status ? status : nz_search_shard(&search, shard, result));
}

static bool has_arrays(const nearz_table *table) {
    return table && (!table->rows || (table->distances && table->ids));
}

nearz_status nearz_shard_merge(const nearz_table *best, const nearz_table *more,
                               const int64_t *rows) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!has_arrays(best) || !has_arrays(more) || best->k != more->k || best->type != more->type)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "merging needs two tables of the same k and type");
    for (size_t i = 0; i < more->rows; i++) {
        const size_t row = rows ? (size_t)rows[i] : i;
        if (row >= best->rows)
            return NZ_FAIL_AT(NEARZ_ERROR_ARGUMENT, "rows", i, NZ_NO_COLUMN,
                              "would be merged beyond the %zu rows", best->rows);
        nz_merge_row(best, row, more, i);
    }
    return NEARZ_OK;
}

nearz_status nearz_shard_report(const nearz_index *space, const void *unrooted, size_t count,
                                void *distances) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (count && (!unrooted || !distances))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the distances must not be NULL");
    struct nz_search search;
    const nearz_status status = nz_check_and_start(&search, space, NULL, NULL);
    if (status)
        return status;
    nz_report_distances(&search, unrooted, count, distances);
    return nz_search_end(&search, NEARZ_OK);
}

/* Starting a search checks and maps its queries. */
static nearz_status start_mapping(struct nz_search *search, const nearz_index *space,
                                  const nearz_points *points, const void *result, bool needed) {
    if (!space || !points || points->type != space->type || (needed && !result))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "mapping needs points of the index's type, and room for the result");
    return nz_check_and_start(search, space, points, NULL);
}

nearz_status nearz_shard_map(const nearz_index *space, const nearz_points *points, void *mapped) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_search search;
    const bool changes = space && space->map && points && points->count;
    const nearz_status status = start_mapping(&search, space, points, mapped, changes);
    if (status)
        return status;
    if (mapped && points->count)
        memcpy(mapped, search.queries.data,
               points->count * nz_mapped_row_bytes(space, points->type));
    return nz_search_end(&search, NEARZ_OK);
}

nearz_status nearz_shard_box(const nearz_index *space, const nearz_points *points, double *box) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_search search;
    const nearz_status status = start_mapping(&search, space, points, box, true);
    if (status)
        return status;
    const struct nz_source source =
        nz_source_of(&search.queries, space->options.threads, &search.monitor);
    const bool found = nz_box_of_rows(&source, box, &(bool){false});
    return nz_search_end(&search, nz_search_step(&search, found));
}

nearz_status nearz_shard_assign(const nearz_points *mapped, int64_t first_id, nearz_cuts cuts,
                                int32_t *shards) {
    NZ_USE_STANDARD_FLOAT_MODE;
    const nearz_status status = nz_check_shape(mapped, "points");
    if (status)
        return status;
    bool valid = (shards || !mapped->count) && cuts.count < INT32_MAX &&
                 (!cuts.count || (cuts.axes && cuts.pivots && cuts.ids));
    for (size_t cut = 0; valid && cut < cuts.count; cut++)
        valid = (size_t)cuts.axes[cut] < mapped->dims;
    if (!valid)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "assigning needs cuts along the points' axes, and room for the result");
    nz_assign_shards(mapped, first_id, &cuts, shards);
    return NEARZ_OK;
}

nearz_status nearz_shard_reach(const nearz_index *space, const nearz_points *mapped,
                               const nearz_reach *reach) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!space || !mapped || !reach || mapped->type != space->stored_type ||
        mapped->dims != space->space.dims ||
        (mapped->count && (!mapped->data || !reach->reaching)) ||
        (reach->box_count && (!reach->boxes || !reach->reached)))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "routing needs mapped queries and boxes, and room for the result");
    struct nz_search search;
    nearz_status status =
        nz_check_thresholds(space, (nearz_radii){&reach->radius, 1}, mapped->count);
    if (status || (status = nz_check_and_start(&search, space, NULL, NULL)))
        return status;
    return nz_search_end(&search, nz_find_reach(&search, mapped, reach));
}

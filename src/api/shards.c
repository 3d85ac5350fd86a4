/* The entry points for a set of points that is split into shards. */
#include "api/check.h"
#include "api/error.h"
#include "api/nearest.h"
#include "api/space.h"
#include "base/memory.h"
#include "kernels/contract.h"

nearz_status nearz_shard_nearest(nearz_shard shard, const nearz_points *queries,
                                 const nearz_search_options *options, const nearz_table *result) {
    struct nz_search search;
    nearz_status status = nz_search_start(&search, shard.index, queries, options);
    if (status)
        return status;
    const size_t count = nearz_index_id_count(shard.index);
    search.result_type = search.queries.type;
    status = result && result->rows == search.queries.count && (shard.ids || !count)
                 ? nz_check_table(&search, result)
                 : NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "a shard needs its ids, and a result with a row for each query");
    if (status)
        return nz_search_end(&search, status);

    search.options.max_distance =
        search.kernels->limit_for(&search.space, search.options.max_distance);
    search.space.report = NZ_REPORT_SAME;
    const bool done =
        nz_fill_table(&search, queries ? NZ_SELF_UNKNOWN : NZ_SELF_LEFT_OUT, 0, result);
    for (size_t slot = 0; done && slot < result->rows * result->k; slot++) {
        const size_t id = (size_t)result->ids[slot];
        result->ids[slot] = id < count ? shard.ids[id] : shard.missing;
    }
    return nz_search_end(&search, nz_search_step(&search, done));
}

/* ---- Merging ---- */

NZ_INLINE bool comes_before(const nearz_table *a, size_t i, const nearz_table *b, size_t j) {
    const double first = nz_value_at(&(nearz_points){a->distances, .type = a->type}, i);
    const double second = nz_value_at(&(nearz_points){b->distances, .type = b->type}, j);
    return NZ_PRECEDES(first, a->ids[i], second, b->ids[j]);
}

NZ_INLINE void copy_slot(const nearz_table *to, size_t i, const nearz_table *from, size_t j) {
    to->ids[i] = from->ids[j];
    if (to->type == NEARZ_FLOAT32)
        ((float *)to->distances)[i] = ((const float *)from->distances)[j];
    else
        ((double *)to->distances)[i] = ((const double *)from->distances)[j];
}

/* Counts what each row contributes, so that the merge can run backwards and in place. */
static void merge_row(const nearz_table *best, size_t row, const nearz_table *more, size_t other) {
    const size_t k = best->k;
    const size_t old = row * k;
    const size_t fresh = other * k;
    size_t taken = 0;
    while (taken < k && comes_before(more, fresh + taken, best, old + k - 1 - taken))
        taken++;
    for (size_t kept = k - taken; taken;) {
        const size_t slot = old + kept + taken - 1;
        if (kept && comes_before(more, fresh + taken - 1, best, old + kept - 1))
            copy_slot(best, slot, best, old + --kept);
        else
            copy_slot(best, slot, more, fresh + --taken);
    }
}

static bool has_arrays(const nearz_table *table) {
    return table && (!table->rows || (table->distances && table->ids));
}

nearz_status nearz_shard_merge(const nearz_table *best, const nearz_table *more,
                               const int64_t *rows) {
    if (!has_arrays(best) || !has_arrays(more) || best->k != more->k || best->type != more->type)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "merging needs two tables of the same k and type");
    for (size_t i = 0; i < more->rows; i++) {
        const size_t row = rows ? (size_t)rows[i] : i;
        if (row >= best->rows)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "row %zu would be merged beyond the %zu rows", i,
                           best->rows);
        merge_row(best, row, more, i);
    }
    return NEARZ_OK;
}

nearz_status nearz_shard_report(const nearz_index *space, const void *unrooted, size_t count,
                                void *distances) {
    if (count && (!unrooted || !distances))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the distances must not be NULL");
    struct nz_search search;
    const nearz_status status = nz_search_start(&search, space, NULL, NULL);
    if (status)
        return status;
    if (!nz_search_narrows(&search))
        search.kernels->report(&search.space, unrooted, count, distances);
    for (size_t first = 0; nz_search_narrows(&search) && first < count; first += NZ_LOCAL_VALUES) {
        double wide[NZ_LOCAL_VALUES];
        const size_t size = nz_min(NZ_LOCAL_VALUES, count - first);
        search.kernels->report(&search.space, (const double *)unrooted + first, size, wide);
        nz_narrow(wide, size, (float *)distances + first);
    }
    return nz_search_end(&search, NEARZ_OK);
}

/* ---- Routing ---- */

static nearz_status start_mapping(struct nz_search *search, const nearz_index *space,
                                  const nearz_points *points, const void *result, bool needed) {
    if (!space || !points || points->type != space->type || (needed && !result))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "mapping needs points of the index's type, and room for the result");
    return nz_search_start(search, space, points, NULL);
}

nearz_status nearz_shard_map(const nearz_index *space, const nearz_points *points, void *mapped) {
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
    struct nz_search search;
    const nearz_status status = start_mapping(&search, space, points, box, true);
    if (status)
        return status;
    const struct nz_source source =
        nz_source_of(&search.queries, space->options.threads, &search.watch);
    const bool found = nz_find_box(&source, NULL, points->count, box);
    return nz_search_end(&search, nz_search_step(&search, found));
}

NZ_INLINE bool passes_cut(const nearz_points *rows, size_t row, int64_t id, const nearz_cuts *cuts,
                          size_t cut) {
    const size_t dims = rows->dims;
    size_t axis = (size_t)cuts->axes[cut];
    for (size_t tied = 0; tied < dims; tied++, axis = axis + 1 < dims ? axis + 1 : 0) {
        const double value = nz_value_at(rows, row * dims + axis);
        const double pivot = cuts->pivots[cut * dims + axis];
        if (value != pivot)
            return value > pivot;
    }
    return id >= cuts->ids[cut];
}

enum { ROWS_AT_ONCE = 256 };

/* A level at a time, as each step of one row has to wait for the step before. */
NZ_INLINE void descend(const nearz_points *rows, int64_t first_id, const nearz_cuts *cuts,
                       int32_t *restrict firsts) {
    uint32_t counts[ROWS_AT_ONCE];
    for (size_t row = 0; row < rows->count; row++) {
        firsts[row] = 0;
        counts[row] = (uint32_t)cuts->count + 1;
    }
    for (size_t levels = cuts->count; levels; levels /= 2)
        for (size_t row = 0; row < rows->count; row++) {
            /* Arithmetic, as a branch here would be mispredicted half of the time. A row that has
             * arrived stays, whichever cut it is given. */
            const uint32_t half = counts[row] / 2;
            const size_t end = (size_t)firsts[row] + half;
            const uint32_t upper =
                passes_cut(rows, row, first_id + (int64_t)row, cuts, end - (end != 0));
            firsts[row] += (int32_t)(half & -upper);
            counts[row] = half + (counts[row] & upper);
        }
}

nearz_status nearz_shard_assign(const nearz_points *mapped, int64_t first_id, nearz_cuts cuts,
                                int32_t *shards) {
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
    for (size_t row = 0; row < mapped->count; row += ROWS_AT_ONCE) {
        const nearz_points rows =
            nz_points_from(mapped, row, nz_min(ROWS_AT_ONCE, mapped->count - row));
        descend(&rows, first_id + (int64_t)row, &cuts, shards + row);
    }
    return NEARZ_OK;
}

nearz_status nearz_shard_reach(const nearz_index *space, const nearz_points *mapped,
                               const nearz_reach *reach) {
    if (!space || !mapped || !reach || mapped->type != space->stored_type ||
        mapped->dims != space->space.dims ||
        (mapped->count && (!mapped->data || !reach->reaching)) ||
        (reach->box_count && (!reach->boxes || !reach->reached)))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "routing needs mapped queries and boxes, and room for the result");
    struct nz_search search;
    nearz_status status = nz_check_radii((nearz_radii){&reach->radius, 1}, mapped->count);
    if (status || (status = nz_search_start(&search, space, NULL, NULL)))
        return status;
    const struct nz_reach_job job = {
        .space = &search.space,
        .rows = mapped->data,
        .limits = reach->limits,
        .boxes = reach->boxes,
        .count = mapped->count,
        .box_count = reach->box_count,
        .limit = search.kernels->limit_for(&search.space, reach->radius),
        .reaching = reach->reaching,
        .reached = reach->reached,
    };
    void *scratch = nz_alloc_zeroed(search.kernels->reach.scratch(&job), 1);
    if (scratch)
        search.kernels->reach.boxes(&job, scratch);
    status = nz_search_step(&search, scratch != NULL);
    nz_free(scratch);
    return nz_search_end(&search, status);
}

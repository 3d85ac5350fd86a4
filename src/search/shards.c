#include "search/shards.h"

#include "base/memory.h"
#include "layout/contract.h"
#include "search/nearest.h"

nearz_status nz_search_shard(struct nz_search *search, nearz_shard shard,
                             const nearz_table *result) {
    const size_t count = shard.index->cloud.id_count;
    const bool done =
        nz_fill_unrooted(search, search->own ? NZ_SELF_LEFT_OUT : NZ_SELF_UNKNOWN, result);
    for (size_t slot = 0; done && slot < result->rows * result->k; slot++) {
        const size_t id = (size_t)result->ids[slot];
        result->ids[slot] = id < count ? shard.ids[id] : shard.missing;
        if (search->space.norm == NZ_PRODUCT &&
            nz_read_value(result->distances, result->type, slot) == 0)
            nz_set_value(result->distances, result->type, slot, -0.0);
    }
    return nz_search_step(search, done);
}

/* ---- Merging ---- */

/* Shards give 0 as it is, and tiny distances as negative numbers (kernels/geometry/refine.h).
 * An inner product of 0 has its usual place in the order, and is given as minus zero. */
NZ_INLINE double sort_key(const nearz_table *table, size_t slot) {
    const double unrooted =
        nz_value_at(&(nearz_points){table->distances, .type = table->type}, slot);
    return unrooted == 0 && !signbit(unrooted) ? -INFINITY : unrooted;
}

NZ_INLINE bool comes_before(const nearz_table *a, size_t i, const nearz_table *b, size_t j) {
    const double first = sort_key(a, i);
    const double second = sort_key(b, j);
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
void nz_merge_row(const nearz_table *best, size_t row, const nearz_table *more, size_t other) {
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

void nz_report_distances(struct nz_search *search, const void *unrooted, size_t count,
                         void *distances) {
    const struct nz_geometry_kernels *kernels = search->kernels->geometry;
    nz_allow_for_tiny(&search->space, true); /* Some shard may have had tiny values. */
    if (!nz_search_narrows(search))
        kernels->report(&search->space, unrooted, count, distances);
    for (size_t i = 0; search->space.norm == NZ_PRODUCT && i < count; i++)
        if (nz_read_value(distances, search->result_type, i) == 0) /* See sort_key. */
            nz_set_value(distances, search->result_type, i, 0);
    for (size_t first = 0; nz_search_narrows(search) && first < count; first += NZ_LOCAL_VALUES) {
        double doubles[NZ_LOCAL_VALUES];
        const size_t size = nz_min(NZ_LOCAL_VALUES, count - first);
        kernels->report(&search->space, (const double *)unrooted + first, size, doubles);
        nz_narrow(doubles, size, (float *)distances + first);
    }
}

/* ---- Routing ---- */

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

/* Takes all the rows down one level at a time, as each step of a row waits for the step before. */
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

void nz_assign_shards(const nearz_points *mapped, int64_t first_id, const nearz_cuts *cuts,
                      int32_t *shards) {
    for (size_t row = 0; row < mapped->count; row += ROWS_AT_ONCE) {
        const nearz_points rows =
            nz_points_from(mapped, row, nz_min(ROWS_AT_ONCE, mapped->count - row));
        descend(&rows, first_id + (int64_t)row, cuts, shards + row);
    }
}

nearz_status nz_find_reach(struct nz_search *search, const nearz_points *mapped,
                           const nearz_reach *reach) {
    const struct nz_geometry_kernels *kernels = search->kernels->geometry;
    if (search->space.norm == NZ_PRODUCT) { /* A query's best product may be in any shard. */
        for (size_t row = 0; row < mapped->count; row++)
            reach->reaching[row] = reach->box_count != 0;
        for (size_t box = 0; box < reach->box_count; box++)
            reach->reached[box] = mapped->count != 0;
        return NEARZ_OK;
    }
    nz_allow_for_tiny(&search->space, true); /* Some shard may have tiny values. */
    const struct nz_reach_question question = {
        .space = &search->space,
        .rows = mapped->data,
        .limits = reach->limits,
        .boxes = reach->boxes,
        .count = mapped->count,
        .box_count = reach->box_count,
        .limit = nz_search_limit(search, reach->radius),
        .reaching = reach->reaching,
        .reached = reach->reached,
    };
    void *scratch = nz_alloc_zeroed(kernels->reach_scratch(&question), 1);
    if (!scratch)
        return nz_search_step(search, false);
    kernels->reach(&question, scratch);
    nz_free(scratch);
    return NEARZ_OK;
}

#include "api/check.h"
#include "base/memory.h"
#include "search/in_box.h"
#include "search/pair_counts.h"
#include "search/pairs.h"
#include "search/within.h"

nearz_status nearz_count(const nearz_index *index, const nearz_points *queries, nearz_radii radii,
                         const nearz_search_options *options, int64_t *counts) {
    NZ_USE_STANDARD_FLOAT_MODE;
    struct nz_search search;
    nearz_status status =
        nz_check_and_choose(&search, index, queries, options, nz_within_radii(radii));
    if (status)
        return status;
    const size_t rows = search.queries.count;
    status = counts || !rows ? nz_check_thresholds(index, radii, rows)
                             : NZ_FAIL(NEARZ_ERROR_ARGUMENT, "counts must not be NULL");
    if (!status)
        status = nz_search_step(
            &search, nz_fill_counts(&search, radii, 0, rows, search.options.max_count, counts));
    return nz_search_end(&search, status);
}

/* Ends a search that has written lists, and leaves none if it failed. */
static nearz_status end_lists(struct nz_search *search, nearz_status status, nearz_lists *result) {
    if ((status = nz_search_end(search, status)))
        nearz_lists_free(result);
    return status;
}

/* Lists all the given queries or, if there are none, `rows` of the index's points from `first`. */
static nearz_status find_lists(const nearz_index *index, const nearz_points *queries, size_t first,
                               size_t rows, nearz_radii radii, const int64_t *counts,
                               const nearz_search_options *options, nearz_lists *result) {
    struct nz_search search;
    nearz_status status =
        nz_check_and_choose(&search, index, queries, options, nz_within_radii(radii));
    if (status)
        return status;
    search.monitor.total = rows;
    if (!(status = nz_check_thresholds(index, radii, rows)) &&
        !(status = nz_check_order(search.options.order)))
        status = nz_fill_lists(&search, radii, first, rows, counts, result);
    return end_lists(&search, status, result);
}

nearz_status nearz_within(const nearz_index *index, const nearz_points *queries, nearz_radii radii,
                          const nearz_search_options *options, nearz_lists *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (result)
        *result = (nearz_lists){0};
    if (!index || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and result must not be NULL");
    return find_lists(index, queries, 0, queries ? queries->count : index->cloud.id_count, radii,
                      NULL, options, result);
}

/* Lowers *rows to as many as fit. Beside its entries, a row is charged for its offset and for the
 * copies that mapping and ordering its query make. */
static nearz_status rows_that_fit(const nearz_index *index, size_t entry_bytes,
                                  const int64_t *counts, size_t max_bytes, size_t *rows) {
    const size_t row_bytes = 32 + 3 * index->space.dims * sizeof(double);
    size_t row = 0;
    for (size_t bytes = 0; row < *rows; row++) {
        if ((uint64_t)counts[row] > index->cloud.count)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "the counts are not counts of this index's points");
        bytes += row_bytes + (size_t)counts[row] * entry_bytes;
        if (bytes > max_bytes && row > 0)
            break;
    }
    *rows = row;
    return NEARZ_OK;
}

nearz_status nearz_within_chunk(const nearz_index *index, const nearz_points *queries,
                                nearz_radii radii, const int64_t *counts, size_t first,
                                size_t max_bytes, const nearz_search_options *options,
                                nearz_lists *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (result)
        *result = (nearz_lists){0};
    if (!index || !result || !counts || !radii.values)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index, radii, counts and result must not be NULL");
    nearz_search_options settings;
    nearz_status status = nz_check_search(index, queries, options, &settings);
    if (status)
        return status;
    const size_t all = queries ? queries->count : index->cloud.id_count;
    if (first >= all)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "row %zu is beyond the %zu queries", first, all);
    if (radii.count != 1 && radii.count != all)
        return nz_check_thresholds(index, radii, all);

    const nearz_type type =
        nz_result_type(index->stored_type, queries ? queries->type : index->type);
    const size_t entry_bytes =
        sizeof(int64_t) + (settings.omit_distances ? 0 : nz_type_bytes(type));
    size_t rows = all - first;
    if ((status = rows_that_fit(index, entry_bytes, counts + first, max_bytes, &rows)))
        return status;
    if (radii.count != 1)
        radii = (nearz_radii){radii.values + first, rows};
    if (!queries)
        return find_lists(index, NULL, first, rows, radii, counts + first, options, result);
    const nearz_points chunk = nz_points_from(queries, first, rows);
    return find_lists(index, &chunk, 0, rows, radii, counts + first, options, result);
}

void nearz_lists_free(nearz_lists *lists) {
    nz_free(lists->offsets);
    nz_free(lists->ids);
    nz_free(lists->distances);
    *lists = (nearz_lists){0};
}

nearz_status nearz_pairs(const nearz_index *index, double radius,
                         const nearz_search_options *options, nearz_pair_list *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "result must not be NULL");
    *result = (nearz_pair_list){0};
    struct nz_search search;
    nearz_status status =
        nz_check_and_choose(&search, index, NULL, options, (struct nz_workload){0, radius});
    if (status)
        return status;
    if (!(status = nz_check_thresholds(index, (nearz_radii){&radius, 1}, 1)) &&
        !(status = nz_check_order(search.options.order)))
        status = nz_list_pairs(&search, radius, result);
    if ((status = nz_search_end(&search, status)))
        nearz_pair_list_free(result);
    return status;
}

void nearz_pair_list_free(nearz_pair_list *pairs) {
    nz_free(pairs->first);
    nz_free(pairs->second);
    nz_free(pairs->distances);
    *pairs = (nearz_pair_list){0};
}

static nearz_status count_pairs(const nearz_index *index, const nearz_points *others,
                                const nearz_search_options *options,
                                struct nz_pair_request request) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!request.counts && !request.sums && request.radii.count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's array must not be NULL");
    if (request.other_weights && !others)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "other_weights needs other points");
    struct nz_search search;
    nearz_status status = nz_check_thresholds(index, request.radii, request.radii.count);
    struct nz_workload workload = {0, request.radii.count ? 0 : NAN};
    for (size_t i = 0; !status && i < request.radii.count; i++)
        workload.radius = fmax(workload.radius, request.radii.values[i]);
    if (status || (status = nz_check_and_choose(&search, index, others, options, workload)))
        return status;
    return nz_search_end(&search, nz_count_pairs(&search, &request));
}

nearz_status nearz_count_pairs(const nearz_index *index, const nearz_points *others,
                               nearz_radii radii, const nearz_search_options *options,
                               int64_t *counts) {
    return count_pairs(index, others, options,
                       (struct nz_pair_request){radii, true, .counts = counts});
}

nearz_status nearz_count_pairs_by_bin(const nearz_index *index, const nearz_points *others,
                                      nearz_radii radii, const nearz_search_options *options,
                                      int64_t *counts) {
    return count_pairs(index, others, options,
                       (struct nz_pair_request){radii, false, .counts = counts});
}

nearz_status nearz_weigh_pairs(const nearz_index *index, const double *weights,
                               const nearz_points *others, const double *other_weights,
                               nearz_radii radii, const nearz_search_options *options,
                               double *sums) {
    return count_pairs(index, others, options,
                       (struct nz_pair_request){radii, true, weights, other_weights, .sums = sums});
}

nearz_status nearz_weigh_pairs_by_bin(const nearz_index *index, const double *weights,
                                      const nearz_points *others, const double *other_weights,
                                      nearz_radii radii, const nearz_search_options *options,
                                      double *sums) {
    return count_pairs(
        index, others, options,
        (struct nz_pair_request){radii, false, weights, other_weights, .sums = sums});
}

nearz_status nearz_in_box(const nearz_index *index, const double *low, const double *high,
                          const nearz_search_options *options, nearz_lists *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (result)
        *result = (nearz_lists){0};
    if (!low || !high || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "low, high and result must not be NULL");
    struct nz_search search;
    const nearz_status status = nz_check_and_start(&search, index, NULL, options);
    return status ? status : end_lists(&search, nz_find_in_box(&search, low, high, result), result);
}

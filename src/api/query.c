/* The entry points for nearest neighbours. */
#include "api/error.h"
#include "api/knn.h"

static nearz_status check_table(const struct nz_search *search, const nearz_table *table) {
    if (table->k == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    if (nz_times(nz_max(table->rows, 1), table->k) > PTRDIFF_MAX / sizeof *table->ids)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "a result of %zu rows of %zu is too large", table->rows,
                       table->k);
    if (table->rows && (!table->distances || !table->ids))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's arrays must not be NULL");
    if (table->type != search->queries.type)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's type must be %s",
                       search->queries.type == NEARZ_FLOAT32
                           ? "NEARZ_FLOAT32, as the index and the queries are"
                           : "NEARZ_FLOAT64, as the index or the queries are");
    if (!(search->options.max_distance >= 0))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "max_distance must not be negative or NaN, but is %g",
                       search->options.max_distance);
    return NEARZ_OK;
}

static nearz_status fill_table(const nearz_index *index, const nearz_points *queries,
                               enum nz_self self, size_t first, const nearz_search_options *options,
                               const nearz_table *table) {
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, queries, options, table->rows);
    if (status)
        return status;
    if ((status = check_table(&search, table))) {
        nz_search_free(&search);
        return status;
    }
    return nz_search_end(&search, nz_knn_run(&search, self, first, table));
}

nearz_status nearz_query(const nearz_index *index, const nearz_points *queries,
                         const nearz_search_options *options, const nearz_table *result) {
    if (!queries || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "queries and result must not be NULL");
    if (result->rows != queries->count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result has %zu rows for %zu queries",
                       result->rows, queries->count);
    return fill_table(index, queries, NZ_SELF_UNKNOWN, 0, options, result);
}

nearz_status nearz_graph(const nearz_index *index, nearz_self self, size_t first,
                         const nearz_search_options *options, const nearz_table *result) {
    if (!index || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and result must not be NULL");
    if (self != NEARZ_SELF_LEFT_OUT && self != NEARZ_SELF_FIRST)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "self must be NEARZ_SELF_LEFT_OUT or NEARZ_SELF_FIRST");
    const size_t count = nearz_index_count(index);
    if (first > count || result->rows > count - first)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "%zu rows from row %zu are beyond the index's %zu points", result->rows,
                       first, count);
    return fill_table(index, NULL, self == NEARZ_SELF_FIRST ? NZ_SELF_FIRST : NZ_SELF_LEFT_OUT,
                      first, options, result);
}

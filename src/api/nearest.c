#include "api/check.h"
#include "search/one_query.h"

static nearz_status find_nearest(const nearz_index *index, const nearz_points *queries,
                                 enum nz_self self, size_t first, const nearz_search_options *given,
                                 const nearz_table *table) {
    nearz_search_options options;
    nearz_status status = nz_check_search(index, queries, given, &options);
    if (status)
        return status;
    const nearz_type type = nz_result_type(index->type, queries ? queries->type : index->type);
    if ((status = nz_check_table(index, table, type, &options)))
        return status;
    return nz_backend_of(index)->nearest(index, queries, self, first, &options, table);
}

nearz_status nearz_query(const nearz_index *index, const nearz_points *queries,
                         const nearz_search_options *options, const nearz_table *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!queries || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "queries and result must not be NULL");
    if (result->rows != queries->count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result has %zu rows for %zu queries",
                       result->rows, queries->count);
    if (nz_answer_one_query(index, queries, options, result))
        return NEARZ_OK;
    return find_nearest(index, queries, NZ_SELF_UNKNOWN, 0, options, result);
}

nearz_status nearz_graph(const nearz_index *index, nearz_self self, size_t first,
                         const nearz_search_options *options, const nearz_table *result) {
    NZ_USE_STANDARD_FLOAT_MODE;
    if (!index || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and result must not be NULL");
    const nearz_status status = nz_check_self(self);
    if (status)
        return status;
    const size_t count = index->cloud.id_count;
    if (first > count || result->rows > count - first)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%zu rows from row %zu are beyond the index's %zu ids",
                       result->rows, first, count);
    return find_nearest(index, NULL, self == NEARZ_SELF_FIRST ? NZ_SELF_FIRST : NZ_SELF_LEFT_OUT,
                        first, options, result);
}

/* The entry points for nearest neighbours. */
#include "api/nearest.h"

#include "api/device.h"
#include "api/error.h"
#include "api/one_query.h"
#include "api/run.h"
#include "base/memory.h"

nearz_status nz_check_table(const struct nz_search *search, const nearz_table *table) {
    if (table->k == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    if (nz_times(nz_max(table->rows, 1), table->k) > PTRDIFF_MAX / sizeof *table->ids)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "a result of %zu rows of %zu is too large", table->rows,
                       table->k);
    if (table->rows && (!table->distances || !table->ids))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's arrays must not be NULL");
    if (table->type != search->result_type)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's type must be %s",
                       search->result_type == NEARZ_FLOAT32
                           ? "NEARZ_FLOAT32, as the index and the queries are"
                           : "NEARZ_FLOAT64, as the index or the queries are");
    if (!(search->options.max_distance >= 0))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "max_distance must not be negative or NaN, but is %g",
                       search->options.max_distance);
    return NEARZ_OK;
}

static void fill_missing(const nearz_table *table, size_t row, size_t marker) {
    for (size_t slot = row * table->k; slot < (row + 1) * table->k; slot++) {
        table->ids[slot] = (int64_t)marker;
        if (table->type == NEARZ_FLOAT32)
            ((float *)table->distances)[slot] = INFINITY;
        else
            ((double *)table->distances)[slot] = INFINITY;
    }
}

/* Kernels write no row for a removed point. */
static void fill_removed(const nearz_index *index, size_t first, const nearz_table *table) {
    uint8_t live[1024];
    for (size_t row = 0; row < table->rows; row++) {
        if (row % sizeof live == 0)
            nz_index_mark_live(index, first + row, nz_min(sizeof live, table->rows - row), live);
        if (!live[row % sizeof live])
            fill_missing(table, row, index->cloud.id_count);
    }
}

static bool search_table(struct nz_search *search, enum nz_self self, size_t first,
                         const nearz_table *table) {
    const size_t points = nearz_index_count(search->index);
    struct nz_run run = {.search = search,
                         .job = nz_search_job(search, NZ_NEAREST, first, table->rows)};
    struct nz_job *job = &run.job;
    job->self = self;
    job->k = table->k;
    job->wanted = nz_min(table->k + (self == NZ_SELF_LEFT_OUT), points);
    job->limit = search->kernels->limit_for(job->space, search->options.max_distance);
    job->distances = table->distances;
    job->ids = table->ids;
    if (!nz_search_narrows(search))
        return nz_run(&run);

    const size_t slots = table->rows * table->k;
    double local[NZ_LOCAL_VALUES];
    double *wide = job->distances =
        slots <= NZ_LOCAL_VALUES ? local : nz_alloc(slots, sizeof *wide);
    const bool done = wide && nz_run(&run);
    if (done)
        nz_narrow(wide, slots, table->distances);
    if (wide != local)
        nz_free(wide);
    return done;
}

bool nz_fill_table(struct nz_search *search, enum nz_self self, size_t first,
                   const nearz_table *table) {
    const nearz_index *index = search->index;
    if (table->rows == 0 || nearz_index_count(index) == 0) {
        for (size_t row = 0; row < table->rows; row++)
            fill_missing(table, row, index->cloud.id_count);
        return true;
    }
    const bool done = search_table(search, self, first, table);
    if (done && search->own && index->changes)
        fill_removed(index, first, table);
    return done;
}

static nearz_status find_nearest(const nearz_index *index, const nearz_points *queries,
                                 enum nz_self self, size_t first,
                                 const nearz_search_options *options, const nearz_table *table) {
    if (index && index->on_device)
        return nz_device_nearest(index, queries, self, first, options, table);
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, queries, options);
    if (status)
        return status;
    search.watch.total = table->rows;
    status = nz_check_table(&search, table);
    if (!status)
        status = nz_search_step(&search, nz_fill_table(&search, self, first, table));
    return nz_search_end(&search, status);
}

nearz_status nearz_query(const nearz_index *index, const nearz_points *queries,
                         const nearz_search_options *options, const nearz_table *result) {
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
    if (!index || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and result must not be NULL");
    if (self != NEARZ_SELF_LEFT_OUT && self != NEARZ_SELF_FIRST)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "self must be NEARZ_SELF_LEFT_OUT or NEARZ_SELF_FIRST");
    const size_t count = nearz_index_id_count(index);
    if (first > count || result->rows > count - first)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%zu rows from row %zu are beyond the index's %zu ids",
                       result->rows, first, count);
    return find_nearest(index, NULL, self == NEARZ_SELF_FIRST ? NZ_SELF_FIRST : NZ_SELF_LEFT_OUT,
                        first, options, result);
}

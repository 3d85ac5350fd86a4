#include "api/check.h"

void nz_write_options(void *options, size_t size, const void *from, size_t from_size) {
    if (!options || size < sizeof size)
        return;
    memset(options, 0, size);
    memcpy(options, from, nz_min(size, from_size));
    memcpy(options, &size, sizeof size);
}

nearz_status nz_read_options(void *options, size_t size, size_t first_size, const void *given) {
    if (!given)
        return NEARZ_OK;
    const size_t given_size = *(const size_t *)given;
    /* A later version's struct is fine as long as what it adds is unused, and so is zero. */
    bool known = given_size >= first_size && given_size % sizeof size == 0 && given_size <= 4096;
    for (size_t at = size; known && at < given_size; at++)
        known = ((const char *)given)[at] == 0;
    if (!known)
        return NZ_FAIL(
            NEARZ_ERROR_ARGUMENT,
            "the options' size is %zu, not %zu: start from nearz_*_defaults(), and use no "
            "option that this version lacks",
            given_size, size);
    memcpy(options, given, nz_min(size, given_size));
    return NEARZ_OK;
}

nearz_status nz_check_on_cpu(const nearz_index *index, const char *what) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    return nz_backend_of(index)->require_cpu(what);
}

nearz_status nz_check_rows(const nearz_index *index, const nearz_points *rows, const char *input) {
    const nearz_status status = nz_check_shape(rows, input);
    if (!status && rows->dims != index->dims)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%s have %zu dimensions, but the index has %zu", input,
                       rows->dims, index->dims);
    return status;
}

nearz_status nz_check_search(const nearz_index *index, const nearz_points *queries,
                             const nearz_search_options *given, nearz_search_options *options) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    *options = (nearz_search_options)NZ_SEARCH_DEFAULTS;
    const nearz_status status = nz_read_options(
        options, sizeof *options, NZ_SIZE_THROUGH(nearz_search_options, progress_context), given);
    if (status)
        return status;
    if (options->mask && options->mask_count != index->cloud.id_count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the mask has length %zu, but the index has %zu ids",
                       options->mask_count, index->cloud.id_count);
    return queries ? nz_check_rows(index, queries, "queries") : NEARZ_OK;
}

nearz_status nz_check_and_choose(struct nz_search *search, const nearz_index *index,
                                 const nearz_points *queries, const nearz_search_options *given,
                                 struct nz_workload workload) {
    nearz_search_options options;
    nearz_status status = nz_check_on_cpu(index, "any other search, or a prediction");
    if (status || (status = nz_check_search(index, queries, given, &options)))
        return status;
    if (workload.radius == NZ_MAX_DISTANCE)
        workload.radius = options.max_distance;
    status = nz_choose_index(&index, queries, SIZE_MAX, &options, workload);
    return status ? status : nz_search_start(search, index, queries, &options);
}

nearz_status nz_check_and_start(struct nz_search *search, const nearz_index *index,
                                const nearz_points *queries, const nearz_search_options *given) {
    return nz_check_and_choose(search, index, queries, given, (struct nz_workload){0, NAN});
}

struct nz_workload nz_within_radii(nearz_radii radii) {
    enum { SAMPLES = 16 };
    const size_t count = radii.values ? nz_min(radii.count, SAMPLES) : 0;
    double sum = count ? 0 : NAN;
    for (size_t i = 0; i < count; i++)
        sum += radii.values[i * (radii.count / count)] / (double)count;
    return (struct nz_workload){0, sum};
}

/* What the index's metric can report. A missing index is some other check's to refuse. */
static double least_value(const nearz_index *index) {
    return index && index->space.norm == NZ_PRODUCT ? -INFINITY : 0;
}

static const char *forbidden_values(double least) {
    return least < 0 ? "NaN" : "negative or NaN";
}

nearz_status nz_check_table(const nearz_index *index, const nearz_table *table, nearz_type type,
                            const nearz_search_options *options) {
    if (table->k == 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "k must be at least 1");
    if (nz_times(nz_max(table->rows, 1), table->k) > PTRDIFF_MAX / sizeof *table->ids)
        return NZ_FAIL(NEARZ_ERROR_LIMIT, "a result of %zu rows of %zu is too large", table->rows,
                       table->k);
    if (table->rows && (!table->distances || !table->ids))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's arrays must not be NULL");
    if (table->type != type)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the result's type must be %s",
                       type == NEARZ_FLOAT32 ? "NEARZ_FLOAT32, as the index and the queries are"
                                             : "NEARZ_FLOAT64, as the index or the queries are");
    if (!(options->max_distance >= least_value(index)))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "max_distance must not be %s, but is %g",
                       forbidden_values(least_value(index)), options->max_distance);
    return NEARZ_OK;
}

static nearz_status check_radii(nearz_radii radii, size_t queries, double least) {
    if (radii.count != 1 && radii.count != queries)
        return NZ_FAIL(
            NEARZ_ERROR_ARGUMENT,
            "radius must be one value or one per query, but there are %zu for %zu queries",
            radii.count, queries);
    if (radii.count && !radii.values)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the radii must not be NULL");
    for (size_t i = 0; i < radii.count; i++) {
        if (radii.values[i] >= least)
            continue;
        if (radii.count == 1)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "radius must not be %s, but is %g",
                           forbidden_values(least), radii.values[i]);
        return NZ_FAIL_AT(NEARZ_ERROR_ARGUMENT, NULL, i, NZ_NO_COLUMN,
                          "radius must not be %s, but is %g in row %zu", forbidden_values(least),
                          radii.values[i], i);
    }
    return NEARZ_OK;
}

nearz_status nz_check_radii(nearz_radii radii, size_t queries) {
    return check_radii(radii, queries, 0);
}

nearz_status nz_check_thresholds(const nearz_index *index, nearz_radii radii, size_t queries) {
    return check_radii(radii, queries, least_value(index));
}

nearz_status nz_check_has_distances(const nearz_index *index, const char *what) {
    if (least_value(index) < 0)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "inner_product is no distance, so it cannot be used for %s; use cosine or "
                       "euclidean",
                       what);
    return NEARZ_OK;
}

nearz_status nz_check_order(nearz_order order) {
    if ((unsigned)order > NEARZ_ORDER_ANY)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not an order", (int)order);
    return NEARZ_OK;
}

nearz_status nz_check_self(nearz_self self) {
    if (self != NEARZ_SELF_LEFT_OUT && self != NEARZ_SELF_FIRST)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "self must be NEARZ_SELF_LEFT_OUT or NEARZ_SELF_FIRST");
    return NEARZ_OK;
}

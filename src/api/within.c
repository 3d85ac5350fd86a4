/* The entry points for counts, lists and pairs within a radius.
 *
 * Lists are counted first. That costs less than gathering them in pieces and copying them into
 * order, and a result that cannot fit is known before any of it is allocated. */
#include "api/within.h"

#include "api/check.h"
#include "api/error.h"
#include "api/run.h"
#include "base/memory.h"
#include "base/system.h"

/* Below this size, asking the system how much memory is free would take longer than the search. */
enum { UNCHECKED_BYTES = 64 << 20 };

/* For `count` of the search's queries from `first` on. */
static struct nz_job ball_job(struct nz_search *search, nearz_radii radii, size_t first,
                              size_t count) {
    struct nz_job job = nz_search_job(search, NZ_COUNT, first, count);
    job.wanted = search->index->cloud.count;
    if (radii.count == 1)
        job.limit = search->kernels->limit_for(job.space, radii.values[0]);
    else
        job.radii = radii.values;
    return job;
}

static bool count_balls(struct nz_run *run, int64_t *counts) {
    run->job.counts = counts;
    const bool searches = run->job.count && run->job.wanted;
    if (counts && (!searches || (run->search->own && run->search->index->changes)))
        memset(counts, 0, run->job.count * sizeof *counts);
    return !searches || nz_run(run);
}

bool nz_fill_counts(struct nz_search *search, nearz_radii radii, size_t most, int64_t *counts) {
    struct nz_run run = {.search = search,
                         .job = ball_job(search, radii, 0, search->queries.count)};
    run.job.wanted = nz_min(run.job.wanted, most);
    return count_balls(&run, counts);
}

nearz_status nearz_count(const nearz_index *index, const nearz_points *queries, nearz_radii radii,
                         const nearz_search_options *options, int64_t *counts) {
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, queries, options);
    if (status)
        return status;
    status = counts || !search.queries.count
                 ? nz_check_radii(radii, search.queries.count)
                 : NZ_FAIL(NEARZ_ERROR_ARGUMENT, "counts must not be NULL");
    if (status)
        return nz_search_end(&search, status);
    const bool done = nz_fill_counts(&search, radii, search.options.max_count, counts);
    return nz_search_end(&search, nz_search_step(&search, done));
}

static size_t entry_bytes(const struct nz_search *search) {
    return sizeof(int64_t) + (search->options.omit_distances ? 0 : search->kernels->real_bytes);
}

static nearz_status refuse_size(size_t entries, size_t bytes_each) {
    return NZ_FAIL(
        NEARZ_ERROR_MEMORY,
        "the result has %zu entries or more (%.1f GB), which do not fit in memory; use the "
        "chunked form (within_chunks in Python, nearz_within_chunk in C), count them "
        "instead, or choose a smaller radius",
        entries, (double)entries * (double)bytes_each / 1e9);
}

/* Takes the rows' counts from `counts` or, if that is NULL, finds them. */
static nearz_status find_offsets(struct nz_run *run, const int64_t *counts, int64_t *offsets) {
    struct nz_search *search = run->search;
    const size_t rows = run->job.count;
    if (!counts) {
        search->watch.passes = 2;
        counts = offsets + 1;
        if (!count_balls(run, offsets + 1))
            return run->too_large ? refuse_size(run->counted, run->entry_bytes)
                                  : nz_search_step(search, false);
    }
    offsets[0] = 0;
    run->job.wanted = 0;
    for (size_t row = 0; row < rows; row++) {
        run->job.wanted = nz_max(run->job.wanted, (size_t)counts[row]);
        offsets[row + 1] = offsets[row] + counts[row];
    }
    return NEARZ_OK;
}

/* `bytes_each` is what an entry will cost in all. On failure the result still has to be freed. */
static nearz_status list_balls(struct nz_search *search, struct nz_job job, const int64_t *counts,
                               size_t bytes_each, nearz_lists *result) {
    if ((unsigned)search->options.order > NEARZ_ORDER_ANY)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "%d is not an order", (int)search->options.order);
    struct nz_run run = {.search = search, .job = job, .entry_bytes = bytes_each};
    result->rows = job.count;
    result->type = search->result_type;
    result->offsets = nz_alloc(job.count + 1, sizeof *result->offsets);
    if (!result->offsets)
        return nz_search_step(search, false);
    const nearz_status status = find_offsets(&run, counts, result->offsets);
    if (status)
        return status;

    const size_t entries = (size_t)result->offsets[job.count];
    const size_t bytes = nz_times(entries, bytes_each);
    const bool measured = !search->options.omit_distances;
    if (bytes <= UNCHECKED_BYTES || bytes <= nz_available_bytes()) {
        result->ids = nz_alloc(entries, sizeof *result->ids);
        result->distances = measured ? nz_alloc(entries, search->kernels->real_bytes) : NULL;
    }
    if (!result->ids || (measured && !result->distances))
        return refuse_size(entries, bytes_each);

    run.entry_bytes = 0;
    run.job.question = NZ_LIST;
    run.job.order = (enum nz_list_order)search->options.order;
    run.job.offsets = result->offsets;
    run.job.ids = result->ids;
    run.job.distances = result->distances;
    if (job.count && job.points->count && (entries || counts) && !nz_run(&run))
        return nz_search_step(search, false);
    if (run.miscounted)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "the counts do not match these queries, radii and mask");
    if (measured && nz_search_narrows(search))
        nz_narrow(result->distances, entries, result->distances);
    return NEARZ_OK;
}

nearz_status nz_fill_lists(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                           const int64_t *counts, nearz_lists *result) {
    return list_balls(search, ball_job(search, radii, first, rows), counts, entry_bytes(search),
                      result);
}

/* Lists all the given queries or, if there are none, `rows` of the index's points from `first`. */
static nearz_status find_lists(const nearz_index *index, const nearz_points *queries, size_t first,
                               size_t rows, nearz_radii radii, const int64_t *counts,
                               const nearz_search_options *options, nearz_lists *result) {
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, queries, options);
    if (status)
        return status;
    search.watch.total = rows;
    status = nz_check_radii(radii, rows);
    if (!status)
        status = nz_fill_lists(&search, radii, first, rows, counts, result);
    status = nz_search_end(&search, status);
    if (status)
        nearz_lists_free(result);
    return status;
}

nearz_status nearz_within(const nearz_index *index, const nearz_points *queries, nearz_radii radii,
                          const nearz_search_options *options, nearz_lists *result) {
    if (result)
        *result = (nearz_lists){0};
    if (!index || !result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and result must not be NULL");
    return find_lists(index, queries, 0, queries ? queries->count : index->cloud.id_count, radii,
                      NULL, options, result);
}

/* How many of `rows` fit. A row is charged for its offset, and for being mapped and put in order.
 */
static nearz_status rows_that_fit(const nearz_index *index, size_t entry_size,
                                  const int64_t *counts, size_t max_bytes, size_t *rows) {
    const size_t row_bytes = 32 + 3 * index->space.dims * sizeof(double);
    size_t row = 0;
    for (size_t bytes = 0; row < *rows; row++) {
        if ((uint64_t)counts[row] > index->cloud.count)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "the counts are not counts of this index's points");
        bytes += row_bytes + (size_t)counts[row] * entry_size;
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
    if (result)
        *result = (nearz_lists){0};
    if (!index || !result || !counts || !radii.values)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index, radii, counts and result must not be NULL");
    nearz_search_options settings = nearz_search_defaults();
    nearz_status status = nz_read_options(&settings, sizeof settings, options);
    if (status || (queries && (status = nz_check_shape(queries, "queries"))))
        return status;
    const size_t all = queries ? queries->count : index->cloud.id_count;
    if (first >= all)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "row %zu is beyond the %zu queries", first, all);
    if (radii.count != 1 && radii.count != all)
        return nz_check_radii(radii, all);

    const bool doubles =
        index->stored_type == NEARZ_FLOAT64 || (queries && queries->type == NEARZ_FLOAT64);
    const size_t distance_bytes = nz_type_bytes(doubles ? NEARZ_FLOAT64 : NEARZ_FLOAT32);
    size_t rows = all - first;
    if ((status =
             rows_that_fit(index, sizeof(int64_t) + (settings.omit_distances ? 0 : distance_bytes),
                           counts + first, max_bytes, &rows)))
        return status;
    if (radii.count != 1)
        radii = (nearz_radii){radii.values + first, rows};
    if (!queries)
        return find_lists(index, NULL, first, rows, radii, counts + first, options, result);
    const nearz_points chunk = nz_points_from(queries, first, rows);
    return find_lists(index, &chunk, 0, rows, radii, counts + first, options, result);
}

struct expansion {
    const nearz_lists *lists;
    int64_t *first;
    const uint32_t *ids; /* of the rows, if those go by position */
};

enum { EXPANDED_ROWS = 4096 };

static void expand_rows(void *context, size_t task, unsigned seat) {
    (void)seat;
    const struct expansion *expansion = context;
    const int64_t *offsets = expansion->lists->offsets;
    const size_t end = nz_min((task + 1) * EXPANDED_ROWS, expansion->lists->rows);
    int64_t *first = expansion->first;
    int64_t *second = expansion->lists->ids;
    for (size_t row = task * EXPANDED_ROWS; row < end; row++) {
        const int64_t id = expansion->ids ? expansion->ids[row] : (int64_t)row;
        for (int64_t at = offsets[row], stop = offsets[row + 1]; at < stop; at++) {
            const int64_t other = second[at];
            first[at] = id < other ? id : other;
            second[at] = id < other ? other : id;
        }
    }
}

static nearz_status list_pairs(struct nz_search *search, double radius, nearz_pair_list *result) {
    const nearz_radii radii = {&radius, 1};
    nearz_status status = nz_check_radii(radii, 1);
    if (status)
        return status;
    struct nz_job job = ball_job(search, radii, 0, search->queries.count);
    const bool by_place =
        search->options.order == NEARZ_ORDER_ANY && job.points->nodes && !job.points->live;
    job.self = by_place ? NZ_SELF_PAIRED_BY_PLACE : NZ_SELF_PAIRED;
    if (search->options.order == NEARZ_ORDER_DISTANCE)
        search->options.order = NEARZ_ORDER_ID;
    const size_t bytes_each = entry_bytes(search) + sizeof *result->first;
    nearz_lists lists = {0};
    status = list_balls(search, job, NULL, bytes_each, &lists);
    *result = (nearz_pair_list){0, NULL, lists.ids, lists.distances, lists.type};
    if (!status) {
        result->count = (size_t)lists.offsets[lists.rows];
        result->first = nz_alloc(result->count, sizeof *result->first);
        struct expansion expansion = {&lists, result->first, by_place ? job.points->ids : NULL};
        status = !result->first
                     ? refuse_size(result->count, bytes_each)
                     : nz_search_step(search, nz_parallel(nz_search_team(search, result->count),
                                                          nz_ceil_div(lists.rows, EXPANDED_ROWS),
                                                          expand_rows, &expansion));
    }
    nz_free(lists.offsets);
    return status;
}

nearz_status nearz_pairs(const nearz_index *index, double radius,
                         const nearz_search_options *options, nearz_pair_list *result) {
    if (!result)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "result must not be NULL");
    *result = (nearz_pair_list){0};
    struct nz_search search;
    nearz_status status = nz_search_start(&search, index, NULL, options);
    if (!status)
        status = nz_search_end(&search, list_pairs(&search, radius, result));
    if (status)
        nearz_pair_list_free(result);
    return status;
}

void nearz_free(void *array) {
    nz_free(array);
}

void nearz_lists_free(nearz_lists *lists) {
    nz_free(lists->offsets);
    nz_free(lists->ids);
    nz_free(lists->distances);
    *lists = (nearz_lists){0};
}

void nearz_pair_list_free(nearz_pair_list *pairs) {
    nz_free(pairs->first);
    nz_free(pairs->second);
    nz_free(pairs->distances);
    *pairs = (nearz_pair_list){0};
}

/* Lists are counted first. That costs less than gathering them in pieces and copying them into
 * order, and a result that cannot fit is known before any of it is allocated. */
#include "search/within.h"

#include "base/error.h"
#include "base/memory.h"

enum {
    ENTRIES_BETWEEN_CHECKS = 1 << 24,
    TYPICAL_NEIGHBOURS = 32, /* assumed until they have been counted */
};

void nz_ask_radius(struct nz_run *run, struct nz_radius *radius, nearz_radii radii) {
    run->neighbours = TYPICAL_NEIGHBOURS;
    run->question.kernels = run->search->kernels->radius;
    run->question.parameters = radius;
    if (radii.count == 1)
        run->question.limit = nz_search_limit(run->search, radii.values[0]);
    else
        radius->radii = radii.values;
}

/* `radius` is the run's, with its counts and their cap set. */
static bool count_balls(struct nz_run *run, struct nz_radius *radius) {
    const struct nz_search *search = run->search;
    radius->most = nz_min(radius->most, search->index->cloud.count);
    const bool searches = run->question.count && radius->most;
    /* Kernels write no count for a removed point. */
    if (radius->counts && (!searches || (search->own && search->index->changes)))
        memset(radius->counts, 0, run->question.count * sizeof *radius->counts);
    return !searches || nz_run(run);
}

bool nz_fill_counts(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                    size_t most, int64_t *counts) {
    struct nz_run run = {search, .question = nz_search_question(search, first, rows)};
    struct nz_radius radius = {.most = most};
    radius.counts = counts;
    nz_ask_radius(&run, &radius, radii);
    return count_balls(&run, &radius);
}

size_t nz_counts_to_offsets(const int64_t *counts, size_t rows, int64_t *offsets) {
    size_t longest = 0;
    offsets[0] = 0;
    for (size_t row = 0; row < rows; row++) {
        longest = nz_max(longest, (size_t)counts[row]);
        offsets[row + 1] = offsets[row] + counts[row];
    }
    return longest;
}

nearz_status nz_refuse_size(size_t entries, size_t bytes_each) {
    return NZ_FAIL(
        NEARZ_ERROR_MEMORY,
        "the result has %zu entries or more (%.1f GB), which do not fit in memory; use the "
        "chunked form (within_chunks in Python, nearz_within_chunk in C), count them "
        "instead, or choose a smaller radius",
        entries, (double)entries * (double)bytes_each / 1e9);
}

/* Stops a count as soon as its lists cannot fit, since finishing it could take hours. */
struct size_check {
    struct nz_monitor *monitor;
    size_t entry_bytes;
    atomic_size_t counted, checked; /* entries */
    atomic_bool too_large;
};

static void check_size(void *context) {
    struct size_check *check = context;
    const size_t counted = check->counted;
    if (counted < check->checked + ENTRIES_BETWEEN_CHECKS)
        return;
    check->checked = counted;
    if (!nz_memory_fits(nz_times(counted, check->entry_bytes))) {
        check->too_large = true;
        nz_monitor_cancel(check->monitor);
    }
}

static nearz_status count_lists(struct nz_run run, nearz_radii radii, size_t entry_bytes,
                                int64_t *counts) {
    struct size_check check = {.monitor = &run.search->monitor, .entry_bytes = entry_bytes};
    struct nz_radius radius = {.most = SIZE_MAX, .counted = &check.counted};
    radius.counts = counts;
    nz_ask_radius(&run, &radius, radii);
    run.after_task = check_size;
    run.context = &check;
    run.search->monitor.passes = 2;
    const bool done = count_balls(&run, &radius);
    return check.too_large ? nz_refuse_size(check.counted, entry_bytes)
                           : nz_search_step(run.search, done);
}

nearz_status nz_list_balls(struct nz_run run, nearz_radii radii, const int64_t *counts,
                           size_t entry_bytes, nearz_lists *result) {
    struct nz_search *search = run.search;
    const size_t rows = result->rows = run.question.count;
    result->type = search->result_type;
    int64_t *offsets = result->offsets = nz_alloc(rows + 1, sizeof *result->offsets);
    if (!offsets)
        return nz_search_step(search, false);
    const nearz_status status =
        counts ? NEARZ_OK : count_lists(run, radii, entry_bytes, offsets + 1);
    if (status)
        return status;
    const size_t longest = nz_counts_to_offsets(counts ? counts : offsets + 1, rows, offsets);

    const size_t entries = (size_t)offsets[rows];
    const size_t bytes = nz_times(entries, entry_bytes);
    const bool measured = !search->options.omit_distances;
    if (nz_memory_fits(bytes)) {
        result->ids = nz_alloc(entries, sizeof *result->ids);
        result->distances = measured ? nz_alloc(entries, nz_distance_bytes(search)) : NULL;
    }
    if (!result->ids || (measured && !result->distances))
        return nz_refuse_size(entries, entry_bytes);

    atomic_bool miscounted = false;
    struct nz_radius radius = {.order = (enum nz_list_order)search->options.order,
                               .offsets = offsets,
                               .longest = longest,
                               .miscounted = &miscounted,
                               .lists = {result->ids, result->distances}};
    nz_ask_radius(&run, &radius, radii);
    run.neighbours = longest;
    if (rows && search->index->cloud.count && (entries || counts) && !nz_run(&run))
        return nz_search_step(search, false);
    if (miscounted)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                       "the counts do not match these queries, radii and mask");
    if (measured && nz_search_narrows(search))
        nz_narrow(result->distances, entries, result->distances);
    return NEARZ_OK;
}

nearz_status nz_fill_lists(struct nz_search *search, nearz_radii radii, size_t first, size_t rows,
                           const int64_t *counts, nearz_lists *result) {
    struct nz_run run = {search, .question = nz_search_question(search, first, rows)};
    return nz_list_balls(run, radii, counts, sizeof(int64_t) + nz_distance_bytes(search), result);
}

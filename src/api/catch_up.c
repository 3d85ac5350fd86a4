/* Takes added rows into an index's cloud, when the first search after them needs them. */
#include "api/change.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"
#include "base/system.h"

/* Returns false if memory runs out. The rows were checked when they were added. */
static bool index_rows(nearz_index *index, size_t indexed) {
    struct nz_changes *changes = index->changes;
    const struct nz_cloud *rows = &changes->rows;
    const size_t first = index->cloud.nodes
                             ? nz_forest_merge_point(&changes->forest, rows->count - indexed)
                             : indexed;
    const nearz_points all = {rows->coords, rows->count, rows->dims, index->type};
    nearz_points points = nz_points_from(&all, first, rows->count - first);
    struct nz_watch watch;
    nz_watch_start(&watch, NULL, NULL, 0);
    struct nz_source source = nz_source_of(&points, index->options.threads, &watch);
    if (!index->cloud.nodes)
        return nz_extend_codes(&source, &index->cloud, first);
    struct nz_mapping mapping = {0};
    if (index->map) {
        mapping.to = nz_alloc(points.count, nz_mapped_row_bytes(index, index->type));
        if (!mapping.to || nz_map_points(index, &source, &mapping, "points", &points)) {
            nz_free(mapping.to);
            return false;
        }
        source = nz_source_of(&points, index->options.threads, &watch);
    }
    const bool merged =
        nz_forest_merge(&changes->forest, &index->cloud, rows, &source, nz_cuts_of(index));
    nz_free(mapping.to);
    return merged;
}

nearz_status nz_index_catch_up(const nearz_index *index) {
    struct nz_changes *changes = index->changes;
    if (!changes || changes->indexed == changes->rows.count)
        return NEARZ_OK;
    /* A lock that knows its process, as a forked child would wait for a mutex for ever. */
    const int process = nz_process_id();
    for (int holder = 0; !atomic_compare_exchange_strong(&changes->indexer, &holder, process);
         holder = 0) {
        if (holder != process)
            return NZ_FAIL(NEARZ_ERROR_ARGUMENT,
                           "another thread was indexing added points when the process forked");
        nz_pause();
    }
    if (changes->indexed < changes->rows.count &&
        index_rows((nearz_index *)index, changes->indexed))
        changes->indexed = changes->rows.count;
    const bool done = changes->indexed == changes->rows.count;
    changes->indexer = 0;
    return done ? NEARZ_OK : nz_out_of_memory();
}

/* Takes added rows into an index's cloud, when the first search after them needs them. */
#include "base/error.h"
#include "index/change.h"

#include "base/memory.h"
#include "base/os.h"

/* Returns false if memory runs out. The rows were checked when they were added. */
static bool index_rows(nearz_index *index, size_t indexed) {
    struct nz_changes *changes = index->changes;
    const struct nz_cloud *rows = &changes->rows;
    const size_t first = index->cloud.nodes
                             ? nz_forest_merge_point(&changes->forest, rows->count - indexed)
                             : indexed;
    const nearz_points all = {rows->coords, rows->count, rows->dims, index->row_type};
    nearz_points points = nz_points_from(&all, first, rows->count - first);
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, NULL, NULL, 0);
    struct nz_source source = nz_index_source(index, &points, &monitor);
    if (!index->cloud.nodes)
        return nz_extend_codes(&source, &index->cloud, first);
    struct nz_mapping mapping = nz_mapping_of(index);
    if (index->map) {
        mapping.to = nz_alloc(points.count, nz_mapped_row_bytes(index, index->type));
        if (!mapping.to || nz_map_points(&mapping, source.team, "points", &points)) {
            nz_free(mapping.to);
            return false;
        }
        source = nz_source_of(&points, index->options.threads, &monitor);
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
    nz_delay_forks();
    while (atomic_exchange(&changes->indexing, true))
        nz_pause();
    if (changes->indexed < changes->rows.count &&
        index_rows((nearz_index *)index, changes->indexed))
        changes->indexed = changes->rows.count;
    const bool done = changes->indexed == changes->rows.count;
    changes->indexing = false;
    nz_allow_forks();
    return done ? NEARZ_OK : nz_out_of_memory();
}

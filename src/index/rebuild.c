/* Builds one index from another's points, with their ids kept. */
#include "base/error.h"
#include "base/memory.h"
#include "index/change.h"
#include "index/make.h"

struct nz_changes *nz_changes_alloc(size_t count, size_t dims, nearz_type type, size_t id_count,
                                    bool growing) {
    struct nz_changes *changes = nz_alloc_zeroed(1, sizeof *changes);
    if (!changes)
        return NULL;
    const size_t capacity = count + count / (growing ? 5 : 16) + 2 * (size_t)NZ_LEAF;
    changes->indexed = count;
    changes->ids = nz_alloc(capacity, sizeof *changes->ids);
    changes->live = nz_alloc(capacity, sizeof *changes->live);
    changes->rows = (struct nz_cloud){.count = count,
                                      .dims = dims,
                                      .id_count = id_count,
                                      .capacity = capacity,
                                      .coords = nz_alloc(capacity * dims, nz_type_bytes(type)),
                                      .row_type = type,
                                      .row_ids = changes->ids,
                                      .row_live = changes->live};
    if (changes->ids && changes->live && changes->rows.coords) {
        memset(changes->live, 1, capacity);
        return changes;
    }
    nz_changes_free(changes);
    return NULL;
}

void nz_index_share_rows(nearz_index *index) {
    const struct nz_cloud *rows = &index->changes->rows;
    struct nz_cloud *clouds[] = {&index->cloud, &index->given};
    for (size_t i = 0; i < 2 && clouds[i]->coords; i++) {
        clouds[i]->count = rows->count;
        clouds[i]->id_count = rows->id_count;
        clouds[i]->row_ids = clouds[i]->nodes ? NULL : rows->row_ids;
        clouds[i]->row_live = clouds[i]->nodes ? NULL : rows->row_live;
    }
}

nearz_status nz_index_make_changed(struct nz_changes *changes, nearz_type type,
                                   const nearz_build_options *options,
                                   nz_engine_chooser *choose_engine, struct nz_monitor *monitor,
                                   nearz_index **index) {
    const struct nz_cloud *rows = &changes->rows;
    const nearz_points points = {rows->coords, rows->count, rows->dims, type};
    const struct nz_make_options how = {choose_engine, rows->capacity - rows->count,
                                        .borrow_rows = true, .in_range = true};

    const nearz_status status = nz_index_make(&points, options, how, monitor, index);
    nearz_index *made = *index;
    if (!made) {
        nz_changes_free(changes);
        return status;
    }
    made->changes = changes;
    nz_index_share_rows(made);
    if (!made->cloud.nodes || nz_forest_start(&changes->forest, &made->cloud, rows,
                                              nz_type_bytes(made->stored_type), made->extent.box))
        return NEARZ_OK;
    nz_index_free(made);
    *index = NULL;
    return nz_out_of_memory();
}

nearz_status nz_index_successor(const nearz_index *index, const nearz_points *added,
                                nearz_index **made) {
    const size_t kept = nz_index_count(index);
    const size_t first_id = index->cloud.id_count;
    const nearz_type type = added->count ? added->type : index->row_type;
    const size_t row_bytes = index->dims * nz_type_bytes(type);
    struct nz_changes *changes =
        nz_changes_alloc(kept + added->count, index->dims, type, first_id + added->count,
                         index->changes && !index->changes->removed);
    if (!changes)
        return nz_out_of_memory();
    nz_index_copy_rows(index, type, changes->rows.coords);
    nz_index_copy_points(index, NULL, changes->ids, sizeof *changes->ids);
    if (added->count)
        memcpy((char *)changes->rows.coords + kept * row_bytes, added->data,
               added->count * row_bytes);
    for (size_t i = 0; i < added->count; i++)
        changes->ids[kept + i] = (uint32_t)(first_id + i);

    nearz_build_options options = index->options;
    /* Where searches have preferred the other engine, they know better than a new guess would. */
    const nearz_index *other =
        index->choice.uses_companion ? index->companions[NZ_OTHER_ENGINE] : NULL;
    if (index->choose_engine && type == index->type) /* Narrow rows stay in their scan. */
        options.engine = other ? other->options.engine : NEARZ_ENGINE_AUTO;
    return nz_index_make_changed(changes, type, &options, index->choose_engine, NULL, made);
}

void nz_index_replace(nearz_index *index, nearz_index *made) {
    made->metadata = index->metadata;
    made->metadata_bytes = index->metadata_bytes;
    index->metadata = NULL;
    const nearz_index old = *index;
    *index = *made;
    *made = old;
    nz_index_free(made);
}

nearz_status nz_index_rebuild(nearz_index *index, const nearz_points *added) {
    nearz_index *made = NULL;
    const nearz_status status = nz_index_successor(index, added, &made);
    if (made)
        nz_index_replace(index, made);
    return status;
}

/* Questions about an index, and its end. */
#include "api/index.h"

#include "api/device.h"
#include "base/memory.h"

void nz_changes_free(struct nz_changes *changes) {
    if (!changes)
        return;
    nz_cloud_free(&changes->rows);
    nz_free(changes->ids);
    nz_free(changes->live);
    nz_forest_free(&changes->forest);
    nz_free(changes);
}

void nearz_index_free(nearz_index *index) {
    if (!index)
        return;
    nearz_index_free(index->twin);
    nz_device_free(index);
    nz_cloud_free(&index->cloud);
    nz_cloud_free(&index->given);
    nz_changes_free(index->changes);
    nz_bytes_free(&index->file);
    nz_free(index->metadata);
    nz_free(index->box);
    nz_free(index);
}

size_t nearz_index_count(const nearz_index *index) {
    return index->cloud.count - (index->changes ? index->changes->removed : 0);
}

size_t nearz_index_id_count(const nearz_index *index) {
    return index->cloud.id_count;
}

size_t nearz_index_dims(const nearz_index *index) {
    return index->dims;
}

nearz_type nearz_index_type(const nearz_index *index) {
    return index->type;
}

nearz_engine nearz_index_engine(const nearz_index *index) {
    return index->options.engine;
}

nearz_build_options nearz_index_options(const nearz_index *index) {
    return index->options;
}

const void *nearz_index_metadata(const nearz_index *index, size_t *bytes) {
    *bytes = index->metadata_bytes;
    return index->metadata;
}

static size_t changes_bytes(const nearz_index *index) {
    const struct nz_changes *changes = index->changes;
    const size_t tree_bytes =
        sizeof(uint32_t) * (index->cloud.capacity + index->cloud.node_capacity);
    return sizeof *changes + nz_cloud_bytes(&changes->rows, nz_type_bytes(index->type)) +
           changes->rows.capacity * (sizeof *changes->ids + sizeof *changes->live) +
           (changes->forest.places ? tree_bytes : 0);
}

size_t nearz_index_bytes(const nearz_index *index) {
    const nearz_index *twin = atomic_load(&((nearz_index *)index)->twin);
    return sizeof *index + 2 * index->space.dims * sizeof *index->box +
           nz_cloud_bytes(&index->cloud, nz_type_bytes(index->stored_type)) +
           nz_cloud_bytes(&index->given, nz_type_bytes(index->type)) + index->file.count +
           index->metadata_bytes + (index->changes ? changes_bytes(index) : 0) +
           (twin ? nearz_index_bytes(twin) : 0) + nz_device_bytes(index);
}

/* Ids are written as `id_bytes`-byte integers; both architectures are little-endian. */
NZ_INLINE void copy_points(const nearz_index *index, char *rows, char *ids, const size_t id_bytes) {
    const struct nz_changes *changes = index->changes;
    const size_t row_bytes = index->dims * nz_type_bytes(index->type);
    if (rows && !changes)
        nz_cloud_rows(index->given.coords ? &index->given : &index->cloud,
                      nz_type_bytes(index->type), rows);
    for (size_t begin = 0, end = 0; rows && changes && begin < changes->rows.count;
         begin = end + 1) {
        const uint8_t *gap = memchr(changes->live + begin, 0, changes->rows.count - begin);
        end = gap ? (size_t)(gap - changes->live) : changes->rows.count;
        memcpy(rows, (const char *)changes->rows.coords + begin * row_bytes,
               (end - begin) * row_bytes);
        rows += (end - begin) * row_bytes;
    }
    for (size_t row = 0; ids && row < index->cloud.count; row++) {
        const uint64_t id = changes ? changes->ids[row] : row;
        if (!changes || changes->live[row])
            ids = (char *)memcpy(ids, &id, id_bytes) + id_bytes;
    }
}

void nz_index_copy_points(const nearz_index *index, void *rows, uint32_t *ids) {
    copy_points(index, rows, (char *)ids, sizeof *ids);
}

nearz_status nearz_index_points(const nearz_index *index, void *rows, int64_t *ids) {
    copy_points(index, index->on_device ? NULL : rows, (char *)ids, sizeof *ids);
    return index->on_device && rows ? nz_device_rows(index, rows) : NEARZ_OK;
}

void nz_index_mark_live(const nearz_index *index, size_t first, size_t count, uint8_t *live) {
    const struct nz_changes *changes = index->changes;
    memset(live, !changes, count);
    for (size_t row = changes ? nz_row_from_id(&changes->rows, first) : 0;
         changes && row < changes->rows.count && changes->ids[row] - first < count; row++)
        live[changes->ids[row] - first] = changes->live[row];
}

const char *nearz_version(void) {
    return NEARZ_VERSION;
}

const char *nearz_instruction_set(void) {
    return nz_kernels_isa();
}

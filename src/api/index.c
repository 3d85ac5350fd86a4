/* Questions about an index, and its end. */
#include "api/index.h"

#include "base/memory.h"

void nearz_index_free(nearz_index *index) {
    if (!index)
        return;
    nearz_index_free(index->twin);
    nz_cloud_free(&index->cloud);
    nz_cloud_free(&index->given);
    nz_free(index);
}

size_t nearz_index_count(const nearz_index *index) {
    return index->cloud.count;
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

size_t nearz_index_bytes(const nearz_index *index) {
    const nearz_index *twin = atomic_load(&((nearz_index *)index)->twin);
    return sizeof *index + 2 * index->space.dims * sizeof *index->box +
           nz_cloud_bytes(&index->cloud, nz_type_bytes(index->stored_type)) +
           nz_cloud_bytes(&index->given, nz_type_bytes(index->type)) +
           (twin ? nearz_index_bytes(twin) : 0);
}

void nearz_index_points(const nearz_index *index, void *rows) {
    nz_cloud_rows(index->given.coords ? &index->given : &index->cloud, nz_type_bytes(index->type),
                  rows);
}

const char *nearz_version(void) {
    return NEARZ_VERSION;
}

const char *nearz_instruction_set(void) {
    return nz_kernels_isa();
}


#include "index/index.h"

#include "base/memory.h"

nearz_index *nz_index_alloc(const nearz_points *points, const nearz_build_options *options) {
    const struct nz_metric *metric = nz_describe_metric(options->metric);
    const struct nz_space space = nz_space_of(options, points->dims);
    const bool periodic = nz_is_periodic(options, points->dims);
    const size_t period_bytes = periodic ? sizeof(double) + sizeof(struct nz_period) : 0;
    nearz_index *index = nz_alloc(1, sizeof *index);
    double *box = nz_alloc(space.dims, 2 * sizeof *box + period_bytes);
    if (!index || !box) {
        nz_free(index);
        nz_free(box);
        return NULL;
    }
    const nearz_type type = nz_arithmetic_type(options, points->type);
    *index = (nearz_index){
        .options = *options,
        .type = type,
        .row_type = points->type,
        .dims = points->dims,
        .stored_type = metric->info.mapped_type ? metric->info.mapped_type : type,
        .map = periodic ? NZ_MAP_WRAP : metric->map,
        .space = space,
        .extent = {.box = box, .partial = options->partial},
    };
    nz_empty_box(box, space.dims);
    index->options.size = sizeof index->options;
    index->options.progress = NULL;
    index->options.periods = NULL;
    index->options.unit =
        metric->info.takes_unit ? nz_unit_name(nz_unit_number(options->unit)) : NULL;
    if (periodic) {
        double *lengths = memcpy(box + 2 * space.dims, options->periods, space.dims * sizeof *box);
        index->options.periods = lengths;
        nz_set_periods(&index->space, lengths, index->type,
                       (struct nz_period *)(lengths + space.dims));
    }
    return index;
}

nearz_status nz_index_check_points(const nearz_index *index, const nearz_points *points,
                                   const double *box) {
    return nz_has_unit_vectors(index)
               ? NEARZ_OK
               : nz_check_points(&index->space, points, box, index->options.partial);
}

void nz_index_set_magnitude(nearz_index *index) {
    const double *box = index->extent.box;
    const bool from_box = !nz_has_unit_vectors(index) && box[0] < INFINITY;
    double magnitude = nz_has_unit_vectors(index);
    for (size_t i = 0; from_box && i < 2 * index->dims; i++)
        magnitude = fabs(box[i]) > magnitude ? fabs(box[i]) : magnitude;
    index->extent.magnitude = magnitude;
}

void nz_changes_free(struct nz_changes *changes) {
    if (!changes)
        return;
    nz_cloud_free(&changes->rows);
    nz_free(changes->ids);
    nz_free(changes->live);
    nz_forest_free(&changes->forest);
    nz_free(changes);
}

void nz_index_free(nearz_index *index) {
    if (!index)
        return;
    for (size_t kind = 0; kind < NZ_COMPANIONS; kind++)
        nz_index_free(index->companions[kind]);

    nz_cloud_free(&index->cloud);
    nz_cloud_free(&index->given);
    nz_changes_free(index->changes);
    nz_bytes_free(&index->file);
    nz_free(index->metadata);
    nz_free(index->extent.box);
    nz_free(index);
}

static size_t changes_bytes(const nearz_index *index) {
    const struct nz_changes *changes = index->changes;
    const size_t tree_bytes =
        sizeof(uint32_t) * (index->cloud.capacity + index->cloud.node_capacity);
    return sizeof *changes + nz_cloud_bytes(&changes->rows, nz_type_bytes(index->row_type)) +
           changes->rows.capacity * (sizeof *changes->ids + sizeof *changes->live) +
           (changes->forest.positions ? tree_bytes : 0);
}

size_t nz_index_bytes(const nearz_index *index) {
    size_t in_companions = 0;
    for (size_t kind = 0; kind < NZ_COMPANIONS; kind++) {
        const nearz_index *companion = atomic_load(&((nearz_index *)index)->companions[kind]);
        in_companions += companion ? nz_index_bytes(companion) : 0;
    }
    return sizeof *index + 2 * index->space.dims * sizeof *index->extent.box +
           nz_cloud_bytes(
               &index->cloud,
               nz_type_bytes(nz_has_narrow_rows(index) ? index->row_type : index->stored_type)) +
           nz_cloud_bytes(&index->given, nz_type_bytes(index->type)) + index->file.count +
           index->metadata_bytes + (index->changes ? changes_bytes(index) : 0) + in_companions;
}

void nz_index_copy_rows(const nearz_index *index, nearz_type type, void *rows) {
    const struct nz_changes *changes = index->changes;
    const struct nz_cloud *cloud = changes               ? &changes->rows
                                   : index->given.coords ? &index->given
                                                         : &index->cloud;
    if (cloud->nodes) {
        nz_cloud_rows(cloud, nz_type_bytes(index->type), rows);
        return;
    }
    const nearz_points all = {cloud->coords, cloud->count, index->dims, index->row_type};
    for (size_t begin = 0, end = 0; begin < all.count; begin = end + 1) {
        const uint8_t *gap = changes ? memchr(changes->live + begin, 0, all.count - begin) : NULL;
        end = gap ? (size_t)(gap - changes->live) : all.count;
        const nearz_points run = nz_points_from(&all, begin, end - begin);
        rows = (char *)rows + nz_convert(&run, type, rows) * nz_type_bytes(type);
    }
}

/* Both architectures are little-endian, so the first bytes of an id are a smaller integer. */
NZ_INLINE void copy_ids(const nearz_index *index, char *ids, const size_t id_bytes) {
    const struct nz_changes *changes = index->changes;
    for (size_t row = 0; ids && row < index->cloud.count; row++) {
        const uint64_t id = changes ? changes->ids[row] : row;
        if (!changes || changes->live[row])
            ids = (char *)memcpy(ids, &id, id_bytes) + id_bytes;
    }
}

void nz_index_copy_points(const nearz_index *index, void *rows, void *ids, size_t id_bytes) {
    if (rows)
        nz_index_copy_rows(index, index->type, rows);
    if (id_bytes == sizeof(uint32_t))
        copy_ids(index, ids, sizeof(uint32_t));
    else
        copy_ids(index, ids, sizeof(int64_t));
}

void nz_index_mark_live(const nearz_index *index, size_t first, size_t count, uint8_t *live) {
    const struct nz_changes *changes = index->changes;
    memset(live, !changes, count);
    for (size_t row = changes ? nz_row_from_id(&changes->rows, first) : 0;
         changes && row < changes->rows.count && changes->ids[row] - first < count; row++)
        live[changes->ids[row] - first] = changes->live[row];
}

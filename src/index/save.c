#include "base/error.h"
#include "base/memory.h"
#include "index/stored.h"

static void set_section(struct nz_contents *contents, enum nz_section section, const void *data,
                        size_t bytes) {
    contents->sections[section] = data;
    contents->header.bytes[section] = data ? bytes : 0;
}

/* Whether a tree's periodic coordinates may differ from those of version 1, which has no negative
 * ones. */
static bool has_centred_images(const nearz_index *index) {
    const double *periods = index->options.periods;
    bool centred = periods && index->needs_double_index;
    for (size_t axis = 0; periods && axis < index->dims; axis++)
        centred |= periods[axis] > 0 && index->extent.box[axis] < 0;
    return centred;
}

/* `copy` is set to memory that the contents use, and the caller frees. */
static bool describe_index(const nearz_index *index, struct nz_transfer *transfer, char **copy) {
    const struct nz_cloud *cloud = &index->cloud;
    const size_t count = nz_index_count(index);
    const bool tree = cloud->nodes && !index->changes;
    const size_t unit = nz_unit_number(index->options.unit);
    struct nz_contents *contents = &transfer->contents;
    contents->header = (struct nz_header){
        .version = unit || nz_needs_version_2(index) || (tree && has_centred_images(index)) ? 2 : 1,
        .count = count,
        .id_count = cloud->id_count,
        .dims = index->dims,
        .p = index->space.p,
        .top = tree ? cloud->top : 0,
        .type = (uint8_t)index->row_type,
        .metric = (uint8_t)index->options.metric,
        .engine = (uint8_t)index->options.engine,
        .flags =
            (uint8_t)(unit << NZ_UNIT_SHIFT) | (index->choose_engine ? NZ_FLAG_AUTOMATIC : 0) |
            (tree && index->needs_double_index ? NZ_FLAG_ROUNDED : 0) |
            (nz_has_narrow_rows(index) && index->row_type == NEARZ_FLOAT32 ? NZ_FLAG_DOUBLE : 0)};
    size_t sizes[NZ_SECTIONS];
    nz_size_sections(index, count, tree ? cloud->node_count : 0, sizes);
    const void *parts[NZ_SECTIONS] = {
        [NZ_PERIODS] = index->options.periods, [NZ_ROWS] = index->given.coords};
    if (tree) {
        parts[NZ_BOX] = index->extent.box;
        parts[NZ_TREE_COORDS] = cloud->coords;
        parts[NZ_TREE_IDS] = cloud->ids;
        parts[NZ_TREE_NODES] = cloud->nodes;
        parts[NZ_TREE_BOXES] = cloud->boxes;
    } else if (index->changes) {
        if (!(*copy = nz_alloc(sizes[NZ_ROWS] + sizes[NZ_ROW_IDS], 1)))
            return false;
        nz_index_copy_rows(index, index->row_type, *copy);
        nz_index_copy_points(index, NULL, *copy + sizes[NZ_ROWS], sizeof(uint32_t));
        parts[NZ_ROWS] = *copy;
        parts[NZ_ROW_IDS] = count < cloud->id_count ? *copy + sizes[NZ_ROWS] : NULL;
    } else if (!parts[NZ_ROWS]) {
        parts[NZ_ROWS] = cloud->coords;
    }
    for (size_t i = 0; i < NZ_SECTIONS; i++)
        set_section(contents, i, parts[i], sizes[i]);
    set_section(contents, NZ_METADATA, transfer->options.metadata,
                transfer->options.metadata_bytes);
    transfer->monitor.total = nz_file_bytes(&contents->header);
    return true;
}

/* The last report comes before the rename, so that a cancelled save leaves the old file. */
static enum nz_fault write_index(struct nz_transfer *transfer, const struct nz_replacement *file,
                                 char *memory) {
    const enum nz_fault fault =
        nz_write_contents(&transfer->contents, &transfer->monitor, file, memory);
    return fault || nz_monitor_finish(&transfer->monitor) ? fault : NZ_FAULT_STOPPED;
}

nearz_status nz_save_file(const nearz_index *index, struct nz_transfer *transfer) {
    char *copy = NULL;
    if (!describe_index(index, transfer, &copy))
        return nz_out_of_memory();
    struct nz_replacement file;
    enum nz_fault fault = nz_replacement_start(&file, transfer->name)
                              ? write_index(transfer, &file, NULL)
                              : NZ_FAULT_SYSTEM;
    if (!nz_replacement_finish(&file, !fault) && !fault)
        fault = NZ_FAULT_SYSTEM;
    nz_free(copy);
    return nz_transfer_status(transfer, fault);
}

nearz_status nz_save_bytes(const nearz_index *index, struct nz_transfer *transfer, void **bytes,
                           size_t *count) {
    char *copy = NULL;
    char *memory =
        describe_index(index, transfer, &copy) ? nz_alloc(transfer->monitor.total, 1) : NULL;
    const enum nz_fault fault = memory ? write_index(transfer, NULL, memory) : NZ_FAULT_STOPPED;
    nz_free(copy);
    if (fault) {
        nz_free(memory);
        return nz_transfer_status(transfer, fault);
    }
    *bytes = memory;
    *count = transfer->monitor.total;
    return NEARZ_OK;
}

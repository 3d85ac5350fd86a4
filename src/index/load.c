#include "base/error.h"
#include "base/memory.h"
#include "index/change.h"
#include "index/make.h"
#include "index/stored.h"

#include <errno.h>

static const void *section_of(const struct nz_contents *contents, enum nz_section section) {
    return contents->header.bytes[section] ? contents->sections[section] : NULL;
}

/* Whether the file has just the sections that its header calls for, at their sizes. */
static bool sections_agree(const nearz_index *index, const struct nz_header *header) {
    const bool tree = header->bytes[NZ_TREE_NODES] > 0;
    const bool rounded = header->flags & NZ_FLAG_ROUNDED;
    size_t sizes[NZ_SECTIONS];
    nz_size_sections(index, header->count, header->bytes[NZ_TREE_NODES] / sizeof(struct nz_node),
                     sizes);
    sizes[NZ_METADATA] = header->bytes[NZ_METADATA];
    sizes[NZ_PERIODS] *= index->map == NZ_MAP_WRAP;
    sizes[NZ_ROWS] *= !tree || rounded || index->map == NZ_MAP_UNIT || index->map == NZ_MAP_SPHERE;
    sizes[NZ_ROW_IDS] *= header->count < header->id_count;
    for (size_t i = 0; i < NZ_SECTIONS; i++)
        if (header->bytes[i] != (tree || i < NZ_BOX ? sizes[i] : 0))
            return false;
    return header->count <= header->id_count && header->id_count <= NEARZ_MAX_POINTS &&
           header->engine != NEARZ_ENGINE_AUTO &&
           (!nz_needs_version_2(index) || (header->version > 1 && nz_scans_given(index))) &&
           (!rounded || (tree && index->map && index->stored_type == NEARZ_FLOAT32)) &&
           (!tree || (header->engine != NEARZ_ENGINE_SCAN && header->count &&
                      header->count == header->id_count));
}

static enum nz_fault borrow_tree(nearz_index *index, const struct nz_contents *contents,
                                 struct nz_team team) {
    const struct nz_header *header = &contents->header;
    const struct nz_cloud both = {
        .count = header->count, .id_count = header->count, .borrowed = true};
    index->given = index->cloud = both;
    index->given.dims = index->dims;
    index->given.row_type = index->type;
    index->given.coords = (void *)section_of(contents, NZ_ROWS);
    index->cloud.dims = index->space.dims;
    index->cloud.coords = (void *)contents->sections[NZ_TREE_COORDS];
    index->cloud.ids = (uint32_t *)contents->sections[NZ_TREE_IDS];
    index->cloud.nodes = (struct nz_node *)contents->sections[NZ_TREE_NODES];
    index->cloud.boxes = (void *)contents->sections[NZ_TREE_BOXES];
    index->cloud.node_count = header->bytes[NZ_TREE_NODES] / sizeof(struct nz_node);
    index->cloud.top = header->top;
    index->needs_double_index = header->flags & NZ_FLAG_ROUNDED;
    memcpy(index->extent.box, contents->sections[NZ_BOX], header->bytes[NZ_BOX]);
    nz_index_set_magnitude(index);
    const nearz_points values = {index->cloud.coords, header->count, index->space.dims,
                                 index->stored_type};
    const struct nz_source source = nz_source_of(&values, team.threads, team.monitor);
    bool tiny = false;
    if (!nz_find_tiny(&source, &tiny))
        return NZ_FAULT_STOPPED;
    nz_allow_for_tiny(&index->space, tiny);
    return nz_verify_tree(&index->cloud, team);
}

/* Replaces `index`, which so far has only its space. */
static enum nz_fault build_from_rows(nearz_index **index, const struct nz_contents *contents,
                                     const nearz_points *points) {
    const struct nz_header *header = &contents->header;
    const uint32_t *ids = contents->sections[NZ_ROW_IDS];
    nearz_index *made = NULL;
    nearz_status status = NEARZ_ERROR_MEMORY;
    if (header->count == header->id_count) {
        /* Longitudes may be written to, which a mapped file does not allow. */
        const struct nz_make_options how = {.borrow_rows = nz_scans_given(*index),
                                            .in_range = true};

        status = nz_index_make(points, &(*index)->options, how, NULL, &made);
    } else {
        for (size_t row = 0; row < header->count; row++)
            if (ids[row] >= (row + 1 < header->count ? ids[row + 1] : header->id_count))
                return NZ_FAULT_STRUCTURE;
        struct nz_changes *changes =
            nz_changes_alloc(header->count, header->dims, points->type, header->id_count, false);
        if (changes) {
            memcpy(changes->rows.coords, points->data, header->bytes[NZ_ROWS]);
            memcpy(changes->ids, ids, header->bytes[NZ_ROW_IDS]);
            status =
                nz_index_make_changed(changes, points->type, &(*index)->options, NULL, NULL, &made);
        }
    }
    nz_index_free(*index);
    *index = made;
    return !status                        ? NZ_NO_FAULT
           : status == NEARZ_ERROR_MEMORY ? NZ_FAULT_STOPPED
                                          : NZ_FAULT_STRUCTURE;
}

/* On failure, *index may still have to be freed. */
static enum nz_fault open_contents(const struct nz_transfer *transfer, struct nz_team team,
                                   nearz_index **index) {
    const struct nz_contents *contents = &transfer->contents;
    const struct nz_header *header = &contents->header;
    const nearz_points points = {contents->sections[NZ_ROWS], header->count, header->dims,
                                 header->type};
    const size_t unit = header->version > 1 ? header->flags >> NZ_UNIT_SHIFT & NZ_UNIT_MASK : 0;
    const nearz_build_options options = {.metric = header->metric,
                                         .p = header->p,
                                         .periods = section_of(contents, NZ_PERIODS),
                                         .engine = header->engine,
                                         .threads = transfer->options.threads,
                                         .device_number = -1,
                                         .unit = unit ? nz_unit_name(unit) : NULL,
                                         .double_precision =
                                             header->version > 1 && header->flags & NZ_FLAG_DOUBLE};
    if ((options.periods && header->bytes[NZ_PERIODS] / sizeof(double) != header->dims) ||
        !nz_unit_name(unit) || nz_check_build(&points, &options))
        return NZ_FAULT_STRUCTURE;
    if (!(*index = nz_index_alloc(&points, &options)))
        return NZ_FAULT_STOPPED;
    if (!sections_agree(*index, header))
        return NZ_FAULT_STRUCTURE;
    /* Version 1 rounded negative float coordinates as it wrapped them, but kept the rows as well.
     */
    const bool rewraps = header->version == 1 && options.periods && header->flags & NZ_FLAG_ROUNDED;
    const enum nz_fault fault = header->bytes[NZ_TREE_NODES] && !rewraps
                                    ? borrow_tree(*index, contents, team)
                                    : build_from_rows(index, contents, &points);
    if (fault)
        return fault;
    (*index)->choose_engine =
        header->flags & NZ_FLAG_AUTOMATIC && (*index)->space.norm != NZ_PRODUCT
            ? transfer->choose_engine
            : NULL;
    (*index)->metadata_bytes = header->bytes[NZ_METADATA];
    if (!((*index)->metadata = nz_alloc(header->bytes[NZ_METADATA], 1)))
        return NZ_FAULT_STOPPED;
    memcpy((*index)->metadata, contents->sections[NZ_METADATA], header->bytes[NZ_METADATA]);
    return NZ_NO_FAULT;
}

nearz_status nz_load(struct nz_transfer *transfer, const struct nz_origin *origin,
                     nearz_index **index) {
    const struct nz_team team = {nz_threads_for(transfer->options.threads, origin->size / 8),
                                 &transfer->monitor};
    transfer->monitor.total = origin->size;
    struct nz_bytes bytes = {0};
    enum nz_fault fault = nz_read_contents(origin, team, &bytes, &transfer->contents);
    if (!fault)
        fault = open_contents(transfer, team, index);
    if (!fault && !nz_monitor_finish(&transfer->monitor))
        fault = NZ_FAULT_STOPPED;
    const int reason = errno;
    if (fault) {
        nz_index_free(*index);
        *index = NULL;
    }
    if (*index && (*index)->cloud.borrowed && !(*index)->changes)
        (*index)->file = bytes;
    else
        nz_bytes_free(&bytes);
    errno = reason;
    return nz_transfer_status(transfer, fault);
}

nearz_status nz_load_file(struct nz_transfer *transfer, nearz_index **index) {
    struct nz_reader reader;
    if (!nz_reader_open(&reader, transfer->name))
        return nz_transfer_status(transfer, NZ_FAULT_SYSTEM);
    const struct nz_origin origin = {&reader, NULL, reader.size, transfer->options.map != 0};
    const nearz_status status = nz_load(transfer, &origin, index);
    nz_reader_close(&reader);
    return status;
}

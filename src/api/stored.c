/* The entry points that save and load. An unchanged tree is stored as it lies in memory. Scans and
 * changed indexes are stored as rows, and built again from those. */
#include "api/build.h"
#include "api/change.h"
#include "api/check.h"
#include "api/device.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"
#include "storage/format.h"

#include <errno.h>

struct transfer {
    nearz_file_options options;
    struct nz_watch watch;
    struct nz_contents contents;
    const char *name; /* for messages */
};

static nearz_status start_transfer(struct transfer *transfer, const nearz_file_options *options,
                                   const char *name) {
    *transfer = (struct transfer){.options = nearz_file_defaults(), .name = name};
    const nearz_status status =
        nz_read_options(&transfer->options, sizeof transfer->options, options);
    nz_watch_start(&transfer->watch, transfer->options.progress, transfer->options.progress_context,
                   0);
    return status;
}

static nearz_status status_of(struct transfer *transfer, enum nz_fault fault) {
    static const char *const causes[] = {
        [NZ_FAULT_FOREIGN] = "is not a nearz index",
        [NZ_FAULT_TRUNCATED] = "is truncated: it ends before the index does",
        [NZ_FAULT_CHECKSUM] = "is damaged: a checksum does not match",
        [NZ_FAULT_STRUCTURE] = "is damaged: its structure is invalid",
    };
    const int reason = errno;
    if (fault == NZ_SOUND)
        return NEARZ_OK;
    if (fault == NZ_FAULT_STOPPED || (fault == NZ_FAULT_SYSTEM && reason == ENOMEM))
        return nz_outcome(&transfer->watch, false);
    if (fault == NZ_FAULT_NEWER)
        return NZ_FAIL(
            NEARZ_ERROR_VERSION,
            "%.200s has format version %u, newer than the %d that this nearz reads; upgrade nearz",
            transfer->name, transfer->contents.header.version, NZ_FORMAT_VERSION);
    if (fault != NZ_FAULT_SYSTEM)
        return NZ_FAIL(NEARZ_ERROR_FORMAT, "%.200s %s", transfer->name, causes[fault]);
    nz_set_message("%.200s: %s", transfer->name, strerror(reason));
    errno = reason;
    return NEARZ_ERROR_IO;
}

static void set_section(struct nz_contents *contents, enum nz_section section, const void *data,
                        size_t bytes) {
    contents->sections[section] = data;
    contents->header.bytes[section] = data ? bytes : 0;
}

/* The size of each section that an index with this space has, if it has it at all. */
static void size_sections(const nearz_index *index, size_t count, size_t nodes,
                          size_t sizes[NZ_SECTIONS]) {
    const size_t stored_row = nz_mapped_row_bytes(index, index->type);
    sizes[NZ_METADATA] = 0;
    sizes[NZ_PERIODS] = index->dims * sizeof(double);
    sizes[NZ_ROWS] = count * index->dims * nz_type_bytes(index->type);
    sizes[NZ_ROW_IDS] = sizes[NZ_TREE_IDS] = count * sizeof(uint32_t);
    sizes[NZ_BOX] = 2 * index->space.dims * sizeof(double);
    sizes[NZ_TREE_COORDS] = count * stored_row;
    sizes[NZ_TREE_NODES] = nodes * sizeof(struct nz_node);
    sizes[NZ_TREE_BOXES] = nz_times(nodes, 2 * stored_row);
}

/* `copy` is set to memory that the contents use, and the caller frees. */
static bool describe_index(const nearz_index *index, struct transfer *transfer, char **copy) {
    const struct nz_cloud *cloud = &index->cloud;
    const size_t count = nearz_index_count(index);
    const bool tree = cloud->nodes && !index->changes;
    struct nz_contents *contents = &transfer->contents;
    contents->header =
        (struct nz_header){.count = count,
                           .id_count = cloud->id_count,
                           .dims = index->dims,
                           .p = index->space.p,
                           .top = tree ? cloud->top : 0,
                           .type = (uint8_t)index->type,
                           .metric = (uint8_t)index->options.metric,
                           .engine = (uint8_t)index->options.engine,
                           .flags = (index->automatic ? NZ_FLAG_AUTOMATIC : 0) |
                                    (tree && index->needs_twin ? NZ_FLAG_ROUNDED : 0)};
    size_t sizes[NZ_SECTIONS];
    size_sections(index, count, tree ? cloud->node_count : 0, sizes);
    const void *parts[NZ_SECTIONS] = {
        [NZ_PERIODS] = index->options.periods, [NZ_ROWS] = index->given.coords};
    if (tree) {
        parts[NZ_BOX] = index->box;
        parts[NZ_TREE_COORDS] = cloud->coords;
        parts[NZ_TREE_IDS] = cloud->ids;
        parts[NZ_TREE_NODES] = cloud->nodes;
        parts[NZ_TREE_BOXES] = cloud->boxes;
    } else if (index->changes) {
        if (!(*copy = nz_alloc(sizes[NZ_ROWS] + sizes[NZ_ROW_IDS], 1)))
            return false;
        nz_index_copy_points(index, *copy, (uint32_t *)(*copy + sizes[NZ_ROWS]));
        parts[NZ_ROWS] = *copy;
        parts[NZ_ROW_IDS] = count < cloud->id_count ? *copy + sizes[NZ_ROWS] : NULL;
    } else if (!parts[NZ_ROWS]) {
        parts[NZ_ROWS] = cloud->coords;
    }
    for (size_t i = 0; i < NZ_SECTIONS; i++)
        set_section(contents, i, parts[i], sizes[i]);
    set_section(contents, NZ_METADATA, transfer->options.metadata,
                transfer->options.metadata_bytes);
    transfer->watch.total = nz_file_bytes(&contents->header);
    return true;
}

/* The last report comes before the rename, so that a cancelled save leaves the old file. */
static enum nz_fault write_index(struct transfer *transfer, const struct nz_replacement *file,
                                 char *memory) {
    const enum nz_fault fault =
        nz_write_contents(&transfer->contents, &transfer->watch, file, memory);
    return fault || nz_watch_finish(&transfer->watch) ? fault : NZ_FAULT_STOPPED;
}

nearz_status nearz_index_save(const nearz_index *index, const char *path,
                              const nearz_file_options *options) {
    if (!index || !path)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and path must not be NULL");
    if (index->on_device)
        return nz_device_lacks("saving");
    struct transfer transfer;
    const nearz_status status = start_transfer(&transfer, options, path);
    if (status)
        return status;
    char *copy = NULL;
    if (!describe_index(index, &transfer, &copy))
        return nz_out_of_memory();
    struct nz_replacement file;
    enum nz_fault fault =
        nz_replacement_start(&file, path) ? write_index(&transfer, &file, NULL) : NZ_FAULT_SYSTEM;
    if (!nz_replacement_finish(&file, !fault) && !fault)
        fault = NZ_FAULT_SYSTEM;
    nz_free(copy);
    return status_of(&transfer, fault);
}

nearz_status nearz_index_save_bytes(const nearz_index *index, const nearz_file_options *options,
                                    void **bytes, size_t *count) {
    if (!index || !bytes || !count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index, bytes and count must not be NULL");
    *bytes = NULL;
    *count = 0;
    if (index->on_device)
        return nz_device_lacks("saving");
    struct transfer transfer;
    const nearz_status status = start_transfer(&transfer, options, "the data");
    if (status)
        return status;
    char *copy = NULL;
    char *memory =
        describe_index(index, &transfer, &copy) ? nz_alloc(transfer.watch.total, 1) : NULL;
    const enum nz_fault fault = memory ? write_index(&transfer, NULL, memory) : NZ_FAULT_STOPPED;
    nz_free(copy);
    if (fault) {
        nz_free(memory);
        return status_of(&transfer, fault);
    }
    *bytes = memory;
    *count = transfer.watch.total;
    return NEARZ_OK;
}

static const void *section_of(const struct nz_contents *contents, enum nz_section section) {
    return contents->header.bytes[section] ? contents->sections[section] : NULL;
}

/* Whether the file has just the sections that its header calls for, at their sizes. */
static bool sections_agree(const nearz_index *index, const struct nz_header *header) {
    const bool tree = header->bytes[NZ_TREE_NODES] > 0;
    const bool rounded = header->flags & NZ_FLAG_ROUNDED;
    size_t sizes[NZ_SECTIONS];
    size_sections(index, header->count, header->bytes[NZ_TREE_NODES] / sizeof(struct nz_node),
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
    index->given.coords = (void *)section_of(contents, NZ_ROWS);
    index->cloud.dims = index->space.dims;
    index->cloud.coords = (void *)contents->sections[NZ_TREE_COORDS];
    index->cloud.ids = (uint32_t *)contents->sections[NZ_TREE_IDS];
    index->cloud.nodes = (struct nz_node *)contents->sections[NZ_TREE_NODES];
    index->cloud.boxes = (void *)contents->sections[NZ_TREE_BOXES];
    index->cloud.node_count = header->bytes[NZ_TREE_NODES] / sizeof(struct nz_node);
    index->cloud.top = header->top;
    index->needs_twin = header->flags & NZ_FLAG_ROUNDED;
    memcpy(index->box, contents->sections[NZ_BOX], header->bytes[NZ_BOX]);
    nz_index_measure(index);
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
        const struct nz_making making = {.lends = nz_scans_given(*index), .in_range = true};
        struct nz_watch watch;
        nz_watch_start(&watch, NULL, NULL, 0);
        status = nz_index_make(points, &(*index)->options, making, &watch, &made);
    } else {
        for (size_t row = 0; row < header->count; row++)
            if (ids[row] >= (row + 1 < header->count ? ids[row + 1] : header->id_count))
                return NZ_FAULT_STRUCTURE;
        struct nz_changes *changes =
            nz_changes_alloc(header->count, header->dims, points->type, header->id_count, false);
        if (changes) {
            memcpy(changes->rows.coords, points->data, header->bytes[NZ_ROWS]);
            memcpy(changes->ids, ids, header->bytes[NZ_ROW_IDS]);
            status = nz_index_make_changed(changes, points->type, &(*index)->options, &made);
        }
    }
    nearz_index_free(*index);
    *index = made;
    return !status                        ? NZ_SOUND
           : status == NEARZ_ERROR_MEMORY ? NZ_FAULT_STOPPED
                                          : NZ_FAULT_STRUCTURE;
}

/* On failure, *index may still have to be freed. */
static enum nz_fault open_contents(const struct transfer *transfer, struct nz_team team,
                                   nearz_index **index) {
    const struct nz_contents *contents = &transfer->contents;
    const struct nz_header *header = &contents->header;
    const nearz_points points = {contents->sections[NZ_ROWS], header->count, header->dims,
                                 header->type};
    nearz_build_options options = nearz_build_defaults();
    options.metric = header->metric;
    options.p = header->p;
    options.periods = section_of(contents, NZ_PERIODS);
    options.engine = header->engine;
    options.threads = transfer->options.threads;
    if ((options.periods && header->bytes[NZ_PERIODS] / sizeof(double) != header->dims) ||
        nz_check_build(&points, &options))
        return NZ_FAULT_STRUCTURE;
    if (!(*index = nz_index_alloc(&points, &options)))
        return NZ_FAULT_STOPPED;
    if (!sections_agree(*index, header))
        return NZ_FAULT_STRUCTURE;
    const enum nz_fault fault = header->bytes[NZ_TREE_NODES]
                                    ? borrow_tree(*index, contents, team)
                                    : build_from_rows(index, contents, &points);
    if (fault)
        return fault;
    (*index)->automatic = header->flags & NZ_FLAG_AUTOMATIC;
    (*index)->metadata_bytes = header->bytes[NZ_METADATA];
    if (!((*index)->metadata = nz_alloc(header->bytes[NZ_METADATA], 1)))
        return NZ_FAULT_STOPPED;
    memcpy((*index)->metadata, contents->sections[NZ_METADATA], header->bytes[NZ_METADATA]);
    return NZ_SOUND;
}

static nearz_status load_from(struct transfer *transfer, const struct nz_origin *origin,
                              nearz_index **index) {
    const struct nz_team team = {nz_threads_for(transfer->options.threads, origin->size / 8),
                                 &transfer->watch};
    transfer->watch.total = origin->size;
    struct nz_bytes bytes = {0};
    enum nz_fault fault = nz_read_contents(origin, team, &bytes, &transfer->contents);
    if (!fault)
        fault = open_contents(transfer, team, index);
    if (!fault && !nz_watch_finish(&transfer->watch))
        fault = NZ_FAULT_STOPPED;
    const int reason = errno;
    if (fault) {
        nearz_index_free(*index);
        *index = NULL;
    }
    if (*index && (*index)->cloud.borrowed && !(*index)->changes)
        (*index)->file = bytes;
    else
        nz_bytes_free(&bytes);
    errno = reason;
    return status_of(transfer, fault);
}

static nearz_status start_load(struct transfer *transfer, const nearz_file_options *options,
                               const char *name, nearz_index **index) {
    if (index)
        *index = NULL;
    if (!name || !index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "the source and index must not be NULL");
    const nearz_status status = nz_check_instruction_set();
    return status ? status : start_transfer(transfer, options, name);
}

nearz_status nearz_index_load(const char *path, const nearz_file_options *options,
                              nearz_index **index) {
    struct transfer transfer;
    nearz_status status = start_load(&transfer, options, path, index);
    if (status)
        return status;
    struct nz_reader reader;
    if (!nz_reader_open(&reader, path))
        return status_of(&transfer, NZ_FAULT_SYSTEM);
    status = load_from(&transfer,
                       &(struct nz_origin){&reader, NULL, reader.size, transfer.options.map != 0},
                       index);
    nz_reader_close(&reader);
    return status;
}

nearz_status nearz_index_load_bytes(const void *bytes, size_t count,
                                    const nearz_file_options *options, nearz_index **index) {
    struct transfer transfer;
    const nearz_status status =
        start_load(&transfer, options, bytes || !count ? "the data" : NULL, index);
    return status ? status
                  : load_from(&transfer, &(struct nz_origin){NULL, bytes, count, false}, index);
}

/* Saving and loading. An unchanged tree is stored as it lies in memory. Scans and changed indexes
 * are stored as rows, and built again from those. */
#ifndef NZ_INDEX_STORED_H
#define NZ_INDEX_STORED_H

#include "index/index.h"
#include "storage/format.h"

#include <nearz/files.h>

/* One save or load. */
struct nz_transfer {
    nearz_file_options options;
    struct nz_monitor monitor;
    struct nz_contents contents;
    const char *name;                 /* of the file, for messages */
    nz_engine_chooser *choose_engine; /* for the rebuilds of a loaded index */
};

/* As the public functions. The first and third take the path from the transfer's name. */
nearz_status nz_save_file(const nearz_index *index, struct nz_transfer *transfer);
nearz_status nz_save_bytes(const nearz_index *index, struct nz_transfer *transfer, void **bytes,
                           size_t *count);
nearz_status nz_load_file(struct nz_transfer *transfer, nearz_index **index);
nearz_status nz_load(struct nz_transfer *transfer, const struct nz_origin *origin,
                     nearz_index **index);

/* Records the error for a fault, and returns its status. */
nearz_status nz_transfer_status(struct nz_transfer *transfer, enum nz_fault fault);

/* Whether version 1 lacks the index's metric or its row type. */
NZ_INLINE bool nz_needs_version_2(const nearz_index *index) {
    return index->space.norm == NZ_PRODUCT || nz_has_narrow_rows(index);
}

/* The size of each section that an index with this space has, if it has it at all. */
void nz_size_sections(const nearz_index *index, size_t count, size_t nodes,
                      size_t sizes[NZ_SECTIONS]);

#endif

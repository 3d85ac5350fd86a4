#include "index/stored.h"

#include "base/error.h"

#include <errno.h>

nearz_status nz_transfer_status(struct nz_transfer *transfer, enum nz_fault fault) {
    static const char *const causes[] = {
        [NZ_FAULT_FOREIGN] = "is not a nearz index",
        [NZ_FAULT_TRUNCATED] = "is truncated: it ends before the index does",
        [NZ_FAULT_CHECKSUM] = "is damaged: a checksum does not match",
        [NZ_FAULT_STRUCTURE] = "is damaged: its structure is invalid",
    };
    const int reason = errno;
    if (fault == NZ_NO_FAULT)
        return NEARZ_OK;
    if (fault == NZ_FAULT_STOPPED || (fault == NZ_FAULT_SYSTEM && reason == ENOMEM))
        return nz_stopped(&transfer->monitor);
    if (fault == NZ_FAULT_NEWER)
        return NZ_FAIL(
            NEARZ_ERROR_VERSION,
            "%.200s has format version %u, newer than the %d that this nearz reads; upgrade nearz",
            transfer->name, transfer->contents.header.version, NZ_FORMAT_VERSION);
    if (fault != NZ_FAULT_SYSTEM)
        return NZ_FAIL(NEARZ_ERROR_FORMAT, "%.200s %s", transfer->name, causes[fault]);
    const nearz_status status =
        NZ_FAIL(NEARZ_ERROR_IO, "%.200s: %s", transfer->name, strerror(reason));
    errno = reason;
    return status;
}

void nz_size_sections(const nearz_index *index, size_t count, size_t nodes,
                      size_t sizes[NZ_SECTIONS]) {
    const size_t stored_row = nz_mapped_row_bytes(index, index->type);
    sizes[NZ_METADATA] = 0;
    sizes[NZ_PERIODS] = index->dims * sizeof(double);
    sizes[NZ_ROWS] = count * index->dims * nz_type_bytes(index->row_type);
    sizes[NZ_ROW_IDS] = sizes[NZ_TREE_IDS] = count * sizeof(uint32_t);
    sizes[NZ_BOX] = 2 * index->space.dims * sizeof(double);
    sizes[NZ_TREE_COORDS] = count * stored_row;
    sizes[NZ_TREE_NODES] = nodes * sizeof(struct nz_node);
    sizes[NZ_TREE_BOXES] = nz_times(nodes, 2 * stored_row);
}

/* CRC-32C, the Castagnoli checksum of iSCSI and ext4. */
#ifndef NZ_BASE_CRC_H
#define NZ_BASE_CRC_H

#include "base/common.h"

/* This many chunks are summed in turn, since each step of one must wait for the step before. */
enum { NZ_CRC_INTERLEAVED = 8 };

/* The checksum of each `chunk` bytes; the last chunk may be shorter. */
void nz_crc_chunks(const void *data, size_t bytes, size_t chunk, uint32_t *sums);

#endif

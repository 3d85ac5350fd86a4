/* CRC-32C, the Castagnoli checksum of iSCSI and ext4. */
#ifndef NZ_CRC_H
#define NZ_CRC_H

#include "base/common.h"

/* Chunks are done this many abreast, since each step must wait for the one before it. */
enum { NZ_CRC_ABREAST = 8 };

/* The checksum of each `chunk` bytes; the last chunk may be shorter. */
void nz_crc_chunks(const void *data, size_t bytes, size_t chunk, uint32_t *sums);

#endif

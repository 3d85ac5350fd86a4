/* Saved indexes, read and forged as docs/file-format.md describes them, with no library code. */
#ifndef TEST_SAVED_H
#define TEST_SAVED_H

#include "support/request.h"

enum field {
    VERSION_AT = 8,
    CHECKSUM_AT = 12,
    COUNT_AT = 16,
    ID_COUNT_AT = 24,
    DIMS_AT = 32,
    P_AT = 40,
    TOP_AT = 48,
    TYPE_AT = 52,
    METRIC_AT = 53,
    ENGINE_AT = 54,
    SIZES_AT = 56,
    HEADER_BYTES = 128,
};

enum section { METADATA, PERIODS, ROWS, ROW_IDS, BOX, COORDS, IDS, NODES, BOXES, SECTION_COUNT };

/* Give `data` to free(). */
struct saved {
    uint8_t *data;
    size_t count;
};

struct saved save(const nearz_index *index);
struct saved copy_saved(const void *data, size_t count);

/* A file in the working directory that is this process's alone. */
const char *own_path(void);

enum way { FROM_BYTES, FROM_FILE, MAPPED, WAY_COUNT };

/* Any file is deleted again before this returns. */
nearz_status try_load(struct saved saved, enum way way, nearz_index **index);

/* Saves and frees the index, and returns it loaded. */
nearz_index *reload(nearz_index *index, enum way way);

uint32_t plain_crc(const void *data, size_t count);
uint64_t read_at(struct saved saved, size_t at, size_t bytes);
void write_at(struct saved saved, size_t at, size_t bytes, uint64_t value);
size_t section_bytes(struct saved saved, enum section section);
size_t section_at(struct saved saved, enum section section);

/* Repairs the checksums, and the length too unless the header asks for over a megabyte. */
void reseal(struct saved *saved);

#endif

/* The index file. docs/file-format.md describes it. Both architectures are
 * little-endian, as the file is. */
#ifndef NZ_STORAGE_FORMAT_H
#define NZ_STORAGE_FORMAT_H

#include "base/file.h"
#include "base/pool.h"
#include "layout/cloud.h"

/* The newest version. A file is written in the lowest one that can hold its index. */
enum { NZ_FORMAT_VERSION = 2 };

enum nz_section {
    NZ_METADATA,
    NZ_PERIODS,
    NZ_ROWS,
    NZ_ROW_IDS,
    NZ_BOX,
    NZ_TREE_COORDS,
    NZ_TREE_IDS,
    NZ_TREE_NODES,
    NZ_TREE_BOXES,
    NZ_SECTIONS,
};

enum {
    NZ_FLAG_AUTOMATIC = 1,
    NZ_FLAG_ROUNDED = 2,
    NZ_UNIT_SHIFT = 2, /* the next three bits are the unit's number, from version 2 on */
    NZ_UNIT_MASK = 7,
    NZ_FLAG_DOUBLE = 32, /* float32 rows of a float64 index, from version 2 on */
};

struct nz_header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* of the rest of the header */
    uint64_t count, id_count, dims;
    double p;
    uint32_t top;
    uint8_t type, metric, engine, flags;
    uint64_t bytes[NZ_SECTIONS];
};

_Static_assert(sizeof(struct nz_header) == 128, "the header has no padding");
_Static_assert(sizeof(struct nz_node) == 16 && NZ_LEAF == 32 && NZ_FANOUT == 16,
               "files hold these");

struct nz_contents {
    struct nz_header header;
    const void *sections[NZ_SECTIONS];
};

enum nz_fault {
    NZ_NO_FAULT,
    NZ_FAULT_SYSTEM,  /* errno says why */
    NZ_FAULT_STOPPED, /* for want of memory, or by request */
    NZ_FAULT_FOREIGN,
    NZ_FAULT_NEWER,
    NZ_FAULT_TRUNCATED,
    NZ_FAULT_CHECKSUM,
    NZ_FAULT_STRUCTURE,
};

/* SIZE_MAX if the sections are absurdly large. */
size_t nz_file_bytes(const struct nz_header *header);

/* Sets the header's magic number and checksum, and writes to `file` or else to `memory`. */
enum nz_fault nz_write_contents(struct nz_contents *contents, struct nz_monitor *monitor,
                                const struct nz_replacement *file, char *memory);

/* Where a file comes from: `reader`, or else `size` bytes of `memory`. */
struct nz_origin {
    const struct nz_reader *reader;
    const char *memory;
    size_t size;
    bool map;
};

/* Reads or maps the file into `bytes`, which the caller frees, and verifies its checksums. */
enum nz_fault nz_read_contents(const struct nz_origin *origin, struct nz_team team,
                               struct nz_bytes *bytes, struct nz_contents *contents);

/* Whether the nodes form one tree over all the positions, and the ids are each row's once. With
 * that, no values in the coordinates or boxes can lead a search out of the arrays. */
enum nz_fault nz_verify_tree(const struct nz_cloud *tree, struct nz_team team);

#endif

/* Files. Functions that return false leave the reason in errno. */
#ifndef NZ_BASE_FILE_H
#define NZ_BASE_FILE_H

#include "base/os.h"

/* From nz_alloc, or a mapped file. */
struct nz_bytes {
    char *data;
    size_t count;
    bool mapped;
};

void nz_bytes_free(struct nz_bytes *bytes);

struct nz_reader {
    nz_file file;
    size_t size;
};

/* Opens a regular file. */
bool nz_reader_open(struct nz_reader *reader, const char *path);
bool nz_reader_read(const struct nz_reader *reader, size_t offset, void *to, size_t count);
bool nz_reader_map(const struct nz_reader *reader, struct nz_bytes *bytes);
void nz_reader_close(const struct nz_reader *reader);

/* Replaces a file in one step, by way of a temporary one beside it. */
struct nz_replacement {
    nz_file file;
    char *target, *temporary;
};

/* Follows links, keeps an existing file's permissions and owner, and refuses anything but a regular
 * file. Whether or not it succeeds, nz_replacement_finish must follow. */
bool nz_replacement_start(struct nz_replacement *replacement, const char *path);
bool nz_replacement_write(const struct nz_replacement *replacement, const void *data, size_t count);

/* Puts the new file in place if it is `complete`, and otherwise deletes it. */
bool nz_replacement_finish(struct nz_replacement *replacement, bool complete);

#endif

/* Saving and loading. A saved index opens on any machine and in any later release.
 * docs/file-format.md has the format. On Windows, paths are UTF-8. */
#ifndef NEARZ_FILES_H
#define NEARZ_FILES_H

#include <nearz/index.h>

NEARZ_BEGIN_DECLARATIONS

/* Every function here also accepts NULL for the defaults. */
typedef struct nearz_file_options {
    size_t size;
    const void *metadata; /* to save: any bytes, for nearz_index_metadata() to give back */
    size_t metadata_bytes;
    /* To load: use the file's pages rather than a copy, so that processes share them. The whole
     * file is still verified. It may then be deleted or saved over, but not written into. */
    int map;
    unsigned threads;        /* to load: as in nearz_build_options */
    nearz_progress progress; /* counts bytes */
    void *progress_context;
} nearz_file_options;

/* Fills options of `size` bytes with the defaults: no metadata, and a copy rather than a mapping.
 */
NEARZ_API void nearz_file_options_init(nearz_file_options *options, size_t size);

/* Returns those defaults. */
static inline nearz_file_options nearz_file_defaults(void) {
    nearz_file_options options;
    nearz_file_options_init(&options, sizeof options);
    return options;
}

/* Writes a temporary file beside `path`, syncs it and renames it. Whatever happens, `path` is the
 * whole old file or the whole new one. Fails with NEARZ_ERROR_IO. */
NEARZ_API nearz_status nearz_index_save(const nearz_index *index, const char *path,
                                        const nearz_file_options *options);

/* Opens a saved index, and verifies every checksum and the tree's structure. Fails with
 * NEARZ_ERROR_IO, NEARZ_ERROR_FORMAT or NEARZ_ERROR_VERSION, and *index is then NULL. */
NEARZ_API nearz_status nearz_index_load(const char *path, const nearz_file_options *options,
                                        nearz_index **index);

/* Saves into new memory, of `count` bytes. Give *bytes to nearz_free(). */
NEARZ_API nearz_status nearz_index_save_bytes(const nearz_index *index,
                                              const nearz_file_options *options, void **bytes,
                                              size_t *count);

/* Loads from a copy of the bytes. Fails with NEARZ_ERROR_FORMAT or NEARZ_ERROR_VERSION. */
NEARZ_API nearz_status nearz_index_load_bytes(const void *bytes, size_t count,
                                              const nearz_file_options *options,
                                              nearz_index **index);

/* Returns the metadata that was saved with a loaded index, and sets *bytes to its size. */
NEARZ_API const void *nearz_index_metadata(const nearz_index *index, size_t *bytes);

NEARZ_END_DECLARATIONS

#endif

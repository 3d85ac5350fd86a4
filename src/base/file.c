#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NAME_BYTES = 64, MOST_TRANSFER = 1 << 30 };

void nz_bytes_free(struct nz_bytes *bytes) {
    if (bytes->mapped)
        nz_file_unmap(bytes->data, bytes->count);
    else
        nz_free(bytes->data);
    *bytes = (struct nz_bytes){0};
}

static void close_keeping_errno(nz_file file) {
    const int reason = errno;
    (void)nz_file_close(file);
    errno = reason;
}

bool nz_reader_open(struct nz_reader *reader, const char *path) {
    reader->file = nz_file_open(path, &reader->size);
    return reader->file != NZ_NO_FILE;
}

bool nz_reader_read(const struct nz_reader *reader, size_t offset, void *to, size_t count) {
    for (size_t done = 0; done < count;) {
        const ptrdiff_t moved = nz_file_read(reader->file, offset + done, (char *)to + done,
                                             nz_min(count - done, MOST_TRANSFER));
        if (moved == 0) /* The file has shrunk since it was opened. */
            errno = EIO;
        if (moved <= 0 && errno != EINTR)
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool nz_reader_map(const struct nz_reader *reader, struct nz_bytes *bytes) {
    void *data = nz_file_map(reader->file, reader->size);
    if (data)
        *bytes = (struct nz_bytes){data, reader->size, true};
    return data;
}

void nz_reader_close(const struct nz_reader *reader) {
    close_keeping_errno(reader->file);
}

bool nz_replacement_start(struct nz_replacement *replacement, const char *path) {
    char *target = nz_alloc(2, NZ_PATH_BYTES + NAME_BYTES);
    *replacement = (struct nz_replacement){NZ_NO_FILE, target, NULL};
    bool exists = false;
    if (!target)
        errno = ENOMEM;
    if (!target || !nz_path_target(path, target, &exists))
        return false;

    char *temporary = target + NZ_PATH_BYTES;
    const size_t folder = nz_path_folder_length(target);
    memcpy(temporary, target, folder);
    do {
        (void)snprintf(temporary + folder, NAME_BYTES, ".nearz-%" PRIu64 "-%" PRIx64 ".tmp",
                       nz_process_id(), nz_now());
        replacement->file = nz_file_create(temporary, exists ? target : NULL);
    } while (replacement->file == NZ_NO_FILE && errno == EEXIST);
    if (replacement->file != NZ_NO_FILE)
        replacement->temporary = temporary;
    return replacement->temporary;
}

bool nz_replacement_write(const struct nz_replacement *replacement, const void *data,
                          size_t count) {
    for (size_t done = 0; done < count;) {
        const ptrdiff_t moved = nz_file_write(replacement->file, (const char *)data + done,
                                              nz_min(count - done, MOST_TRANSFER));
        if (moved < 0 && errno != EINTR)
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool nz_replacement_finish(struct nz_replacement *replacement, bool complete) {
    if (replacement->temporary) {
        complete = complete && nz_file_sync(replacement->file);
        if (complete)
            complete = nz_file_close(replacement->file) &&
                       nz_path_replace(replacement->temporary, replacement->target);
        else
            close_keeping_errno(replacement->file);
    }
    const int reason = errno;
    if (!complete && replacement->temporary)
        nz_path_remove(replacement->temporary);
    nz_free(replacement->target);
    errno = reason;
    return complete;
}

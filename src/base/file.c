#include "base/file.h"

#include "base/memory.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_BYTES = 64, MOST_TRANSFER = 1 << 30 };

void nz_bytes_free(struct nz_bytes *bytes) {
    if (bytes->mapped)
        (void)munmap(bytes->data, bytes->count);
    else
        nz_free(bytes->data);
    *bytes = (struct nz_bytes){0};
}

static bool fail_with(int reason) {
    errno = reason;
    return false;
}

static bool is_regular(const struct stat *status) {
    return S_ISREG(status->st_mode) || fail_with(S_ISDIR(status->st_mode) ? EISDIR : ESPIPE);
}

static void close_quietly(int descriptor) {
    const int reason = errno;
    (void)close(descriptor);
    errno = reason;
}

bool nz_reader_open(struct nz_reader *reader, const char *path) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    reader->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->descriptor < 0)
        return false;
    struct stat status;
    if (fstat(reader->descriptor, &status) != 0 || !is_regular(&status)) {
        close_quietly(reader->descriptor);
        return false;
    }
    reader->size = (size_t)status.st_size;
    return true;
}

bool nz_reader_read(const struct nz_reader *reader, size_t offset, void *to, size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t moved = pread(reader->descriptor, (char *)to + done,
                                    nz_min(count - done, MOST_TRANSFER), (off_t)(offset + done));
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return fail_with(moved ? errno : EIO);
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool nz_reader_map(const struct nz_reader *reader, struct nz_bytes *bytes) {
    void *data = mmap(NULL, reader->size, PROT_READ, MAP_SHARED, reader->descriptor, 0);
    if (data != MAP_FAILED)
        *bytes = (struct nz_bytes){data, reader->size, true};
    return data != MAP_FAILED;
}

void nz_reader_close(const struct nz_reader *reader) {
    close_quietly(reader->descriptor);
}

/* Up to and including the last slash. */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

bool nz_replacement_start(struct nz_replacement *replacement, const char *path) {
    *replacement = (struct nz_replacement){-1, nz_alloc(2, PATH_MAX + NAME_BYTES), NULL};
    char *target = replacement->target;
    if (!target || strlen(path) >= PATH_MAX)
        return fail_with(target ? ENAMETOOLONG : ENOMEM);
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? !is_regular(&old) || access(path, W_OK) != 0 || !realpath(path, target)
               : errno != ENOENT)
        return false;
    if (!exists)
        memcpy(target, path, strlen(path) + 1);

    char *temporary = target + PATH_MAX + NAME_BYTES;
    const size_t folder = folder_length(target);
    memcpy(temporary, target, folder);
    do {
        (void)snprintf(temporary + folder, NAME_BYTES, ".nearz-%ld-%" PRIx64 ".tmp", (long)getpid(),
                       nz_now());
        replacement->descriptor =
            open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    } while (replacement->descriptor < 0 && errno == EEXIST);
    if (replacement->descriptor < 0)
        return false;
    replacement->temporary = temporary;
    if (exists) /* Some file systems have no permissions to set. */
        (void)fchmod(replacement->descriptor, old.st_mode & 0777);
    return true;
}

bool nz_replacement_write(const struct nz_replacement *replacement, const void *data,
                          size_t count) {
    for (size_t done = 0; done < count;) {
        const ssize_t moved = write(replacement->descriptor, (const char *)data + done,
                                    nz_min(count - done, MOST_TRANSFER));
        if (moved < 0 && errno != EINTR)
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

/* Makes the new name last. If this fails, a crash can only bring back the whole old file. */
static void sync_folder(char *path) {
    path[folder_length(path)] = '\0';
    const int folder = open(*path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder);
        (void)close(folder);
    }
}

bool nz_replacement_finish(struct nz_replacement *replacement, bool complete) {
    if (replacement->temporary) {
        complete = complete && fsync(replacement->descriptor) == 0;
        if (complete)
            complete = close(replacement->descriptor) == 0 &&
                       rename(replacement->temporary, replacement->target) == 0;
        else
            close_quietly(replacement->descriptor);
    }
    const int reason = errno;
    if (complete && replacement->temporary)
        sync_folder(replacement->temporary);
    else if (replacement->temporary)
        (void)unlink(replacement->temporary);
    nz_free(replacement->target);
    return complete || fail_with(reason);
}

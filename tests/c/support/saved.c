#include "support/saved.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK = 32768, MOST_RESEALED = 1 << 20 };

struct saved copy_saved(const void *data, size_t count) {
    return (struct saved){memcpy(allocate(count, 1), data, count), count};
}

struct saved save(const nearz_index *index) {
    void *bytes = NULL;
    size_t count = 0;
    CHECK_OK(nearz_index_save_bytes(index, NULL, &bytes, &count));
    const struct saved saved = copy_saved(bytes, count);
    nearz_free(bytes);
    return saved;
}

const char *own_path(void) {
    static char path[40];
    (void)snprintf(path, sizeof path, "test-%ld.nearz", (long)getpid());
    return path;
}

nearz_status try_load(struct saved saved, enum way way, nearz_index **index) {
    if (way == FROM_BYTES)
        return nearz_index_load_bytes(saved.data, saved.count, NULL, index);
    FILE *file = fopen(own_path(), "wb");
    CHECK(file && fwrite(saved.data, 1, saved.count, file) == saved.count && fclose(file) == 0);
    nearz_file_options options = nearz_file_defaults();
    options.map = way == MAPPED;
    const nearz_status status = nearz_index_load(own_path(), &options, index);
    CHECK(unlink(own_path()) == 0);
    return status;
}

nearz_index *reload(nearz_index *index, enum way way) {
    const struct saved saved = save(index);
    nearz_index_free(index);
    CHECK_OK(try_load(saved, way, &index));
    free(saved.data);
    return index;
}

uint32_t plain_crc(const void *data, size_t count) {
    static uint32_t table[256];
    for (uint32_t byte = table[255] ? 256 : 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = table[byte] / 2 ^ table[byte] % 2 * 0x82f63b78;
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        sum = sum / 256 ^ table[(sum ^ ((const uint8_t *)data)[i]) % 256];
    return ~sum;
}

uint64_t read_at(struct saved saved, size_t at, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, saved.data + at, bytes);
    return value;
}

void write_at(struct saved saved, size_t at, size_t bytes, uint64_t value) {
    memcpy(saved.data + at, &value, bytes);
}

size_t section_bytes(struct saved saved, enum section section) {
    return read_at(saved, SIZES_AT + 8 * section, 8);
}

size_t section_at(struct saved saved, enum section section) {
    size_t at = HEADER_BYTES;
    for (enum section before = 0; before < section; before++)
        at += (section_bytes(saved, before) + 63) / 64 * 64 + 256;
    return at;
}

void reseal(struct saved *saved) {
    write_at(*saved, CHECKSUM_AT, 4, plain_crc(saved->data + COUNT_AT, HEADER_BYTES - COUNT_AT));
    const size_t body = section_at(*saved, SECTION_COUNT);
    if (body < HEADER_BYTES || body > MOST_RESEALED)
        return;
    const size_t count = body + (body + CHUNK - 1) / CHUNK * 4;
    uint8_t *data =
        memcpy(allocate(count, 1), saved->data, count < saved->count ? count : saved->count);
    free(saved->data);
    *saved = (struct saved){data, count};
    for (size_t at = 0; at < body; at += CHUNK)
        write_at(*saved, body + at / CHUNK * 4, 4,
                 plain_crc(data + at, body - at < CHUNK ? body - at : CHUNK));
}

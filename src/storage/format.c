/* Lays sections out in a file, and guards them with checksums. */
#include "storage/format.h"

#include "base/crc.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    PADDING = 256, /* zero bytes after each section, so that kernels can read past its end */
    CHUNK = 32 << 10,
    STRIDE =
        CHUNK * NZ_CRC_INTERLEAVED, /* what is moved and summed at a time, while it is in cache */
    CHECKED_FROM = offsetof(struct nz_header, count),
};

_Static_assert((int)PADDING >= (int)NZ_OVERREAD, "a mapped file is read like any other array");

static const char magic[8] = {'\x89', 'N', 'E', 'A', 'R', 'Z', '\r', '\n'};

static size_t padded(uint64_t bytes) {
    return nz_round_up(bytes, ALIGNMENT) + PADDING;
}

/* The part that the table of checksums covers, and follows. */
static size_t body_bytes(const struct nz_header *header) {
    size_t bytes = sizeof *header;
    for (size_t i = 0; i < NZ_SECTIONS; i++)
        bytes += padded(header->bytes[i]);
    return bytes;
}

size_t nz_file_bytes(const struct nz_header *header) {
    for (size_t i = 0; i < NZ_SECTIONS; i++)
        if (header->bytes[i] >> 59)
            return SIZE_MAX;
    const size_t body = body_bytes(header);
    return body + nz_ceil_div(body, CHUNK) * sizeof(uint32_t);
}

static uint32_t header_checksum(const struct nz_header *header) {
    uint32_t sum = 0;
    nz_crc_chunks((const char *)header + CHECKED_FROM, sizeof *header - CHECKED_FROM, CHUNK, &sum);
    return sum;
}

struct writer {
    const struct nz_replacement *file;
    char *memory;
    struct nz_monitor *monitor;
    char *buffer;
    size_t buffered, written;
    uint32_t *sums;
    enum nz_fault fault;
};

static void send(struct writer *writer, const void *data, size_t count) {
    if (!writer->fault && !nz_monitor_poll(writer->monitor))
        writer->fault = NZ_FAULT_STOPPED;
    if (!writer->fault && writer->file && !nz_replacement_write(writer->file, data, count))
        writer->fault = NZ_FAULT_SYSTEM;
    if (!writer->fault && !writer->file)
        memcpy(writer->memory + writer->written, data, count);
    writer->written += count;
    nz_monitor_advance(writer->monitor, count);
}

static void flush(struct writer *writer) {
    nz_crc_chunks(writer->buffer, writer->buffered, CHUNK, writer->sums + writer->written / CHUNK);
    send(writer, writer->buffer, writer->buffered);
    writer->buffered = 0;
}

static void put(struct writer *writer, const void *data, size_t count) {
    for (size_t done = 0, size = 0; done < count && !writer->fault; done += size) {
        size = nz_min(count - done, STRIDE - writer->buffered);
        memcpy(writer->buffer + writer->buffered, (const char *)data + done, size);
        writer->buffered += size;
        if (writer->buffered == STRIDE)
            flush(writer);
    }
}

enum nz_fault nz_write_contents(struct nz_contents *contents, struct nz_monitor *monitor,
                                const struct nz_replacement *file, char *memory) {
    static const char zeros[ALIGNMENT + PADDING];
    struct nz_header *header = &contents->header;
    memcpy(header->magic, magic, sizeof magic);

    header->checksum = header_checksum(header);
    const size_t chunks = nz_ceil_div(body_bytes(header), CHUNK);
    struct writer writer = {.file = file, .monitor = monitor};
    writer.memory = memory;
    writer.buffer = nz_alloc(nz_min(STRIDE, body_bytes(header)), 1);
    writer.sums = nz_alloc(chunks, sizeof *writer.sums);
    writer.fault = writer.buffer && writer.sums ? NZ_NO_FAULT : NZ_FAULT_STOPPED;
    put(&writer, header, sizeof *header);
    for (size_t i = 0; i < NZ_SECTIONS; i++) {
        put(&writer, contents->sections[i], header->bytes[i]);
        put(&writer, zeros, padded(header->bytes[i]) - header->bytes[i]);
    }
    if (!writer.fault)
        flush(&writer);
    send(&writer, writer.sums, chunks * sizeof *writer.sums);
    const int reason = errno;
    nz_free(writer.buffer);
    nz_free(writer.sums);
    errno = reason;
    return writer.fault;
}

static bool fetch(const struct nz_origin *origin, size_t offset, void *to, size_t count) {
    if (origin->reader)
        return nz_reader_read(origin->reader, offset, to, count);
    if (count)
        memcpy(to, origin->memory + offset, count);
    return true;
}

static enum nz_fault read_header(const struct nz_origin *origin, struct nz_header *header) {
    *header = (struct nz_header){0};
    if (!fetch(origin, 0, header, nz_min(origin->size, sizeof *header)))
        return NZ_FAULT_SYSTEM;
    if (memcmp(header->magic, magic, nz_min(origin->size, sizeof magic)) != 0)
        return NZ_FAULT_FOREIGN;
    if (origin->size < sizeof *header)
        return NZ_FAULT_TRUNCATED;
    if (header->version > NZ_FORMAT_VERSION)
        return NZ_FAULT_NEWER;
    if (header->version == 0 || header->checksum != header_checksum(header))
        return NZ_FAULT_CHECKSUM;
    const size_t bytes = nz_file_bytes(header);
    return bytes == origin->size  ? NZ_NO_FAULT
           : bytes > origin->size ? NZ_FAULT_TRUNCATED
                                  : NZ_FAULT_STRUCTURE;
}

struct reading {
    const struct nz_origin *origin;
    const struct nz_bytes *bytes;
    struct nz_monitor *monitor;
    size_t body;
    atomic_int reason;
    atomic_bool damaged;
};

static void read_stride(void *context, size_t stride, unsigned thread) {
    (void)thread;
    struct reading *reading = context;
    const size_t begin = stride * STRIDE;
    const size_t count = nz_min(STRIDE, reading->body - begin);
    char *data = reading->bytes->data;
    if (reading->reason || reading->damaged)
        return;
    if (!reading->bytes->mapped && !fetch(reading->origin, begin, data + begin, count)) {
        reading->reason = errno;
        return;
    }
    uint32_t sums[NZ_CRC_INTERLEAVED];
    nz_crc_chunks(data + begin, count, CHUNK, sums);
    if (memcmp(sums, data + reading->body + begin / CHUNK * sizeof *sums,
               nz_ceil_div(count, CHUNK) * sizeof *sums) != 0)
        reading->damaged = true;
    nz_monitor_advance(reading->monitor, count);
}

enum nz_fault nz_read_contents(const struct nz_origin *origin, struct nz_team team,
                               struct nz_bytes *bytes, struct nz_contents *contents) {
    const enum nz_fault fault = read_header(origin, &contents->header);
    if (fault)
        return fault;
    const size_t body = body_bytes(&contents->header);
    if (origin->reader && origin->map) {
        if (!nz_reader_map(origin->reader, bytes))
            return NZ_FAULT_SYSTEM;
    } else {
        *bytes = (struct nz_bytes){nz_alloc(origin->size, 1), origin->size, false};
        if (!bytes->data)
            return NZ_FAULT_STOPPED;
        if (!fetch(origin, body, bytes->data + body, origin->size - body))
            return NZ_FAULT_SYSTEM;
    }
    struct reading reading = {
        .origin = origin, .bytes = bytes, .monitor = team.monitor, .body = body};
    if (!nz_parallel(team, nz_ceil_div(body, STRIDE), read_stride, &reading))
        return NZ_FAULT_STOPPED;
    errno = reading.reason;
    if (reading.reason || reading.damaged)
        return reading.reason ? NZ_FAULT_SYSTEM : NZ_FAULT_CHECKSUM;
    for (size_t i = 0, at = sizeof contents->header; i < NZ_SECTIONS;
         at += padded(contents->header.bytes[i++]))
        contents->sections[i] = bytes->data + at;
    return NZ_NO_FAULT;
}

#include "base/crc.h"

#include "base/cpu.h"
#include "base/os.h"

#include <string.h>

/* tables[i][b] is the checksum of the byte b followed by i zero bytes. */
static uint32_t tables[8][256];

static void fill_tables(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 0; bit < 64; bit++) {
            sum = sum >> 1 ^ (sum & 1 ? 0x82f63b78 : 0);
            tables[bit / 8][byte] = sum;
        }
    }
}

NZ_INLINE uint32_t add_word(uint32_t sum, const uint8_t *at, const bool by_instruction) {
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
#if defined(__x86_64__)
    if (by_instruction) {
        uint64_t wide = sum;
        __asm__("crc32q %1, %0" : "+r"(wide) : "rm"(word));
        return (uint32_t)wide;
    }
#endif
    (void)by_instruction;
    word ^= sum;
    sum = 0;
    NZ_UNROLL
    for (int i = 0; i < 8; i++)
        sum ^= tables[7 - i][word >> (8 * i) & 255];
    return sum;
}

NZ_INLINE void sum_chunks(const uint8_t *data, size_t bytes, const size_t count, uint32_t *sums,
                          const bool by_instruction) {
    uint32_t running[NZ_CRC_INTERLEAVED];
    NZ_UNROLL
    for (size_t i = 0; i < count; i++)
        running[i] = UINT32_MAX;
    for (size_t at = 0; at + 8 <= bytes; at += 8) {
        NZ_UNROLL
        for (size_t i = 0; i < count; i++)
            running[i] = add_word(running[i], data + i * bytes + at, by_instruction);
    }
    NZ_UNROLL
    for (size_t i = 0; i < count; i++) {
        for (size_t at = bytes - bytes % 8; at < bytes; at++)
            running[i] = running[i] >> 8 ^ tables[0][(running[i] ^ data[i * bytes + at]) & 255];
        sums[i] = ~running[i];
    }
}

NZ_INLINE void sum_all(const uint8_t *data, size_t bytes, size_t chunk, uint32_t *sums,
                       const bool by_instruction) {
    size_t done = 0;
    for (; (done + NZ_CRC_INTERLEAVED) * chunk <= bytes; done += NZ_CRC_INTERLEAVED)
        sum_chunks(data + done * chunk, chunk, NZ_CRC_INTERLEAVED, sums + done, by_instruction);
    for (; done * chunk < bytes; done++)
        sum_chunks(data + done * chunk, nz_min(chunk, bytes - done * chunk), 1, sums + done,
                   by_instruction);
}

void nz_crc_chunks(const void *data, size_t bytes, size_t chunk, uint32_t *sums) {
    static nz_once once = NZ_ONCE_INIT;
    nz_run_once(&once, fill_tables);
#if defined(__x86_64__)
    if (nz_isa() != NZ_SSE2 && nz_isa() != NZ_ISA_COUNT) {
        sum_all(data, bytes, chunk, sums, true);
        return;
    }
#endif
    sum_all(data, bytes, chunk, sums, false);
}

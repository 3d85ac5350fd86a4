/* Rows of int8 or uint8 are their own codes, so none are stored. A scan only has to lay each block
 * out as it comes to it, which costs about as much as filtering it for five queries. */
#ifndef NZ_KERNELS_SCAN_BYTES_H
#define NZ_KERNELS_SCAN_BYTES_H

#include "kernels/scan/codes.h"

/* The byte that stands for the centre, once int8 rows have been moved up by 128. All axes share it.
 */
NZ_INLINE uint32_t centre_byte(const struct nz_cloud *flat) {
    return (uint32_t)((int)flat->codes.centre[0] + (flat->row_type == NEARZ_INT8 ? 128 : 0));
}

/* What i_dot8 needs added to such a byte. */
#ifdef DOT8_IS_SIGNED
enum { DOT8_SHIFT = -128 };
#else
enum { DOT8_SHIFT = 0 };
#endif

NZ_INLINE uint32_t in_each_byte(uint32_t byte) {
    return (byte & 0xff) * 0x01010101U;
}

/* Reads four bytes of a row into each lane. `to` has room for whole tiles. */
NZ_INLINE void transpose_bytes(const struct nz_cloud *flat, size_t first, int32_t (*to)[BLOCK]) {
    const size_t words = nz_ceil_div(flat->dims, 4);
    for (size_t lane = 0; lane < BLOCK; lane += INT_LANES) {
        const char *rows[INT_LANES];
        for (size_t i = 0; i < INT_LANES; i++)
            rows[i] = (const char *)flat->coords +
                      stored_row(flat, nz_min(first + lane + i, flat->count - 1)) * flat->dims;
        for (size_t word = 0; word < words; word += INT_LANES) {
            vint tile[INT_LANES];
            NZ_UNROLL
            for (size_t i = 0; i < INT_LANES; i++)
                tile[i] = i_load(rows[i] + 4 * word);
            i_transpose(tile);
            NZ_UNROLL
            for (size_t i = 0; i < INT_LANES; i++)
                i_store(to[word + i] + lane, tile[i]);
        }
    }
}

/* Writes the codes, and each row's sum of their squares. */
NZ_INLINE void recode_bytes(const struct nz_cloud *flat, const enum nz_coding coding,
                            const int32_t (*bytes)[BLOCK], struct code_block *restrict to,
                            vint squares[2]) {
    const size_t words = nz_ceil_div(flat->dims, 4);
    const uint32_t flip = flat->row_type == NEARZ_INT8 ? in_each_byte(128) : 0;
    const uint16_t centre = (uint16_t)centre_byte(flat);
    const uint32_t last_word = nz_first_bits(8 * (flat->dims - 4 * (words - 1)));
    vint sums[2][2] = {{{0}, {0}}, {{0}, {0}}};
    for (size_t word = 0; word < words; word++) {
        NZ_UNROLL
        for (size_t half = 0; half < 2; half++) {
            const size_t lane = half * INT_LANES;
            vword four = (vword)i_load(bytes[word] + lane) ^ flip;
            if (word == words - 1) /* What follows a row counts as the centre. */
                four = (four & last_word) | (in_each_byte(centre) & ~last_word);
            const vword even = (vword)((vhalves)(four & 0x00ff00ff) - centre);
            const vword odd = (vword)(((vhalves)four >> 8) - centre);
            sums[half][0] = i_dot16(sums[half][0], (vint)even, (vint)even);
            sums[half][1] = i_dot16(sums[half][1], (vint)odd, (vint)odd);
            if (coding == NZ_CODES_8) {
                i_store(to->words[word] + lane, (vint)(four ^ in_each_byte((uint32_t)DOT8_SHIFT)));
            } else {
                i_store(to->words[2 * word] + lane, (vint)((even & 0xffff) | odd << 16));
                i_store(to->words[2 * word + 1] + lane, (vint)(even >> 16 | (odd & 0xffff0000)));
            }
        }
    }
    squares[0] = sums[0][0] + sums[0][1];
    squares[1] = sums[1][0] + sums[1][1];
}

/* Lays out the block from row `first` on. `to` has room for one word more, and `spare` is a block
 * of reals. */
NZ_NOINLINE void code_byte_rows(const struct nz_cloud *flat, size_t first, void *spare,
                                struct code_block *to) {
    vint squares[2];
    transpose_bytes(flat, first, spare);
    if (flat->codes.coding == NZ_CODES_8)
        recode_bytes(flat, NZ_CODES_8, spare, to, squares);
    else
        recode_bytes(flat, NZ_CODES_16, spare, to, squares);
    for (size_t half = 0; half < 2; half++) {
        const vfloat length = f_sqrt(__builtin_convertvector(squares[half], vfloat));
        const vfloat step = flat->norms ? 1 / length : f_splat(1);
        store_terms(flat, (struct coded_lanes){step, squares[half], length * step, f_splat(0)}, to,
                    half * INT_LANES);
    }
}

#endif

/* The operations that only the scan's filter uses, for each instruction set:
 *
 *   f_min, f_max, f_fma    on floats, whatever the type of the arithmetic; f_fma is fused or not
 *   f_less                 a bit per lane where a < b
 *   f_shift_up             moves each lane up by one, and puts the last lane of `below` first
 *   i_zip_from             interleaves the 32-bit lanes of two vectors, from lane 0 or the middle
 *   i_dot16                adds the products of a lane's two pairs of 16-bit integers
 *   i_dot8                 likewise of its four pairs of bytes. The second operand is signed, and
 *                          so is the first if DOT8_IS_SIGNED. Only where nz_has_dot8() says so.
 *   i_dot8_in_halves       adds the products of unsigned and signed bytes, two to each 16-bit half
 *                          of a lane. Two products must fit in 16 bits; the sum wraps around.
 *
 * The last two exist if HAS_DOT8 and HAS_DOT8_IN_HALVES are defined. i_dot8 is in assembly. That
 * needs no compiler flag, so one build serves processors with and without it, and it keeps GCC from
 * copying each sum to another register. */
#ifndef NZ_SIMD_FILTER_H
#define NZ_SIMD_FILTER_H

#include "simd/simd.h"

/* The two 16-bit halves of each lane. */
typedef uint16_t vhalves __attribute__((vector_size(VECTOR_BYTES)));

#if defined(__AVX512F__)

#define ON_FLOATS(name) _mm512_##name##_ps

NZ_INLINE vfloat f_fma(vfloat a, vfloat b, vfloat c) {
    return _mm512_fmadd_ps(a, b, c);
}

NZ_INLINE uint32_t f_less(vfloat a, vfloat b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

NZ_INLINE vfloat f_shift_up(vfloat a, vfloat below) {
    return (vfloat)_mm512_alignr_epi32((__m512i)a, (__m512i)below, 15);
}

NZ_INLINE vint i_zip_from(vint a, vint b, int first) {
    const vint order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return (vint)_mm512_permutex2var_epi32((__m512i)a, (__m512i)(order + first), (__m512i)b);
}

NZ_INLINE vint i_dot16(vint sum, vint a, vint b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#define HAS_DOT8
NZ_INLINE vint i_dot8(vint sum, vint a, vint b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
}

#elif VECTOR_BYTES == 32

#define ON_FLOATS(name) _mm256_##name##_ps

NZ_INLINE vfloat f_fma(vfloat a, vfloat b, vfloat c) {
    return _mm256_fmadd_ps(a, b, c);
}

NZ_INLINE uint32_t f_less(vfloat a, vfloat b) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

NZ_INLINE vfloat f_shift_up(vfloat a, vfloat below) {
    const __m256i middle = _mm256_permute2x128_si256((__m256i)below, (__m256i)a, 0x21);
    return (vfloat)_mm256_alignr_epi8((__m256i)a, middle, 12);
}

NZ_INLINE vint i_zip_from(vint a, vint b, int first) {
    const __m256i low = _mm256_unpacklo_epi32((__m256i)a, (__m256i)b);
    const __m256i high = _mm256_unpackhi_epi32((__m256i)a, (__m256i)b);
    return (vint)(first ? _mm256_permute2x128_si256(low, high, 0x31)
                        : _mm256_permute2x128_si256(low, high, 0x20));
}

NZ_INLINE vint i_dot16(vint sum, vint a, vint b) {
    return (vint)((vword)sum + (vword)_mm256_madd_epi16((__m256i)a, (__m256i)b));
}

/* The VEX form of the instruction is AVX-VNNI. Its usual form needs AVX-512. */
#define HAS_DOT8
NZ_INLINE vint i_dot8(vint sum, vint a, vint b) {
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

#define HAS_DOT8_IN_HALVES
NZ_INLINE vint i_dot8_in_halves(vint sum, vint a, vint b) {
    __asm__("vpaddw %1, %0, %0" : "+x"(sum) : "x"(_mm256_maddubs_epi16((__m256i)a, (__m256i)b)));
    return sum;
}

#elif VECTOR_BYTES == 16 && defined(__SSE2__)

#define ON_FLOATS(name) _mm_##name##_ps

NZ_INLINE vfloat f_fma(vfloat a, vfloat b, vfloat c) {
    return a * b + c;
}

NZ_INLINE uint32_t f_less(vfloat a, vfloat b) {
    return i_signs(a < b);
}

NZ_INLINE vfloat f_shift_up(vfloat a, vfloat below) {
    return (vfloat)(_mm_slli_si128((__m128i)a, 4) | _mm_srli_si128((__m128i)below, 12));
}

NZ_INLINE vint i_zip_from(vint a, vint b, int first) {
    return (vint)(first ? _mm_unpackhi_epi32((__m128i)a, (__m128i)b)
                        : _mm_unpacklo_epi32((__m128i)a, (__m128i)b));
}

NZ_INLINE vint i_dot16(vint sum, vint a, vint b) {
    return (vint)((vword)sum + (vword)_mm_madd_epi16((__m128i)a, (__m128i)b));
}

#elif VECTOR_BYTES == 16

#define ON_FLOATS(name) v##name##q_f32

NZ_INLINE vfloat f_fma(vfloat a, vfloat b, vfloat c) {
    return vfmaq_f32(c, a, b);
}

NZ_INLINE uint32_t f_less(vfloat a, vfloat b) {
    return vaddvq_u32(vcltq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}

NZ_INLINE vfloat f_shift_up(vfloat a, vfloat below) {
    return vextq_f32(below, a, 3);
}

NZ_INLINE vint i_zip_from(vint a, vint b, int first) {
    return first ? vzip2q_s32(a, b) : vzip1q_s32(a, b);
}

NZ_INLINE vint i_dot16(vint sum, vint a, vint b) {
    const int32x4_t low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return (vint)((vword)sum + (vword)vpaddq_s32(low, vmull_high_s16((int16x8_t)a, (int16x8_t)b)));
}

#define HAS_DOT8
#define DOT8_IS_SIGNED
NZ_INLINE vint i_dot8(vint sum, vint a, vint b) {
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sum, (int8x16_t)a, (int8x16_t)b);
#else
    __asm__(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
#endif
}

#else
#include "simd/plain_filter.h" /* Tests supply it, to run a width without its instructions. */
#endif

#ifdef ON_FLOATS
NZ_INLINE vfloat f_min(vfloat a, vfloat b) {
    return ON_FLOATS(min)(a, b);
}

NZ_INLINE vfloat f_max(vfloat a, vfloat b) {
    return ON_FLOATS(max)(a, b);
}
#endif

NZ_INLINE vfloat f_sqrt(vfloat a) {
    for (size_t i = 0; i < INT_LANES; i++)
        a[i] = __builtin_sqrtf(a[i]);
    return a;
}

/* `mask` is the result of a comparison. */
NZ_INLINE vfloat f_select(vint mask, vfloat chosen, vfloat other) {
    return (vfloat)(((vint)chosen & mask) | ((vint)other & ~mask));
}

NZ_INLINE void f_store(float *to, vfloat value) {
    memcpy(to, &value, sizeof value);
}

NZ_INLINE void i_store(void *to, vint value) {
    memcpy(to, &value, sizeof value);
}

/* As v_transpose. */
NZ_INLINE void i_transpose(vint rows[INT_LANES]) {
    NZ_UNROLL
    for (size_t round = 1; round < INT_LANES; round *= 2) {
        vint next[INT_LANES];
        NZ_UNROLL
        for (size_t i = 0; i < INT_LANES; i++)
            next[i] = i_zip_from(rows[i / 2], rows[(i + INT_LANES) / 2], i % 2 ? INT_LANES / 2 : 0);
        NZ_UNROLL
        for (size_t i = 0; i < INT_LANES; i++)
            rows[i] = next[i];
    }
}

#endif

/* NEON on AArch64. Included by simd.h. */
#include <arm_neon.h>

#if NZ_REAL_BITS == 64
#define NEON(name) name##_f64
#else
#define NEON(name) name##_f32
#endif

NZ_INLINE vreal v_min(vreal a, vreal b) {
    return NEON(vminq)(a, b);
}

NZ_INLINE vreal v_max(vreal a, vreal b) {
    return NEON(vmaxq)(a, b);
}

NZ_INLINE vreal v_sqrt(vreal a) {
    return NEON(vsqrtq)(a);
}

NZ_INLINE real v_least(vreal a) {
    return NEON(vminvq)(a);
}

NZ_INLINE vint i_min(vint a, vint b) {
    return vminq_s32(a, b);
}

NZ_INLINE vint i_max(vint a, vint b) {
    return vmaxq_s32(a, b);
}

NZ_INLINE uint32_t i_signs(vint a) {
    return vaddvq_u32(vcltzq_s32(a) & (uint32x4_t){1, 2, 4, 8});
}

NZ_INLINE vreal v_fma(vreal a, vreal b, vreal c) {
    return NEON(vfmaq)(c, a, b);
}

NZ_INLINE vreal v_zip_low(vreal a, vreal b) {
    return NEON(vzip1q)(a, b);
}

NZ_INLINE vreal v_zip_high(vreal a, vreal b) {
    return NEON(vzip2q)(a, b);
}

#if NZ_REAL_BITS == 64
NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return (uint32_t)vaddvq_u64(vcleq_f64(a, b) & (uint64x2_t){1, 2});
}

NZ_INLINE vreal v_widen(const float *from) {
    return vcvt_f64_f32(vld1_f32(from));
}

NZ_INLINE vfloat v_narrow(vreal a, vreal b) {
    return vcvt_high_f32_f64(vcvt_f32_f64(a), b);
}
#else
NZ_INLINE uint32_t v_le(vreal a, vreal b) {
    return vaddvq_u32(vcleq_f32(a, b) & (uint32x4_t){1, 2, 4, 8});
}
#endif

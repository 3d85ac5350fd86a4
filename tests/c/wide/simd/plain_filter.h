/* The operations of src/simd/filter.h, lane by lane in plain C. */

static inline vfloat f_min(vfloat a, vfloat b) {
    for (int i = 0; i < INT_LANES; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

static inline vfloat f_max(vfloat a, vfloat b) {
    return -f_min(-a, -b);
}

static inline vfloat f_fma(vfloat a, vfloat b, vfloat c) {
    return a * b + c;
}

static inline uint32_t f_less(vfloat a, vfloat b) {
    return i_signs(a < b);
}

static inline vfloat f_shift_up(vfloat a, vfloat below) {
    vfloat shifted = {0};
    for (int i = 0; i < INT_LANES; i++)
        shifted[i] = i ? a[i - 1] : below[INT_LANES - 1];
    return shifted;
}

static inline vint i_zip_from(vint a, vint b, int first) {
    vint zipped = {0};
    for (int i = 0; i < INT_LANES; i++)
        zipped[i] = (i % 2 ? b : a)[first + i / 2];
    return zipped;
}

static inline vint i_dot16(vint sum, vint a, vint b) {
    for (int i = 0; i < INT_LANES; i++)
        for (int shift = 0; shift < 32; shift += 16)
            sum[i] += (int16_t)(a[i] >> shift) * (int16_t)(b[i] >> shift);
    return sum;
}

#define HAS_DOT8
static inline vint i_dot8(vint sum, vint a, vint b) {
    for (int i = 0; i < INT_LANES; i++)
        for (int shift = 0; shift < 32; shift += 8)
            sum[i] += (uint8_t)(a[i] >> shift) * (int8_t)(b[i] >> shift);
    return sum;
}

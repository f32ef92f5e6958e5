/* The ordinary sums of one instruction set, each with eight accumulators. */
#include "cpu/simd/functions.h"
#include "peer.h"

typedef VECTOR_OF(float) vector_f32;
typedef VECTOR_OF(uint32_t) vector_u32;

enum { ACCUMULATORS = 8 };

/* Half a vector of f16 elements, as f32. */
static inline vector_f32 load_f16(const void *from) {
#if defined(WF_COMPILE_AVX512)
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
#elif defined(WF_COMPILE_AVX2)
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
#elif defined(WF_COMPILE_NEON)
    return (vector_f32)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    const uint16_t *half = from;
    const vector_u32 bits = {half[0], half[1], half[2], half[3]};
    return (vector_f32)((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112F;
#endif
}

/* 16-bit floats add in f32. Integers of every size add as wrapping 64-bit words, which is the
 * least work that reads them all: no true sum of them can be faster. */
SPECIALISED vector_u64 add(vector_u64 sum, const char *from, wf_type type) {
    const vector_u64 bits = vector_load(from);
    const vector_u32 pairs = (vector_u32)bits;
    switch (type) {
    case WF_F64: return (vector_u64)((vector_f64)sum + (vector_f64)bits);
    case WF_F32: return (vector_u64)((vector_f32)sum + (vector_f32)bits);
    case WF_BF16:
        return (vector_u64)((vector_f32)sum +
                            ((vector_f32)(pairs << 16) + (vector_f32)(pairs & 0xffff0000)));
    case WF_F16:
        return (vector_u64)((vector_f32)sum + (load_f16(from) + load_f16(from + VECTOR_BYTES / 2)));
    default: return sum + bits;
    }
}

SPECIALISED double sum_as(const char *data, size_t bytes, wf_type type, size_t ahead) {
    vector_u64 sums[ACCUMULATORS] = {{0}};
    for (const char *step = data; step < data + bytes; step += ACCUMULATORS * VECTOR_BYTES) {
        UNROLLED for (int i = 0; i < ACCUMULATORS; i++) {
            if (ahead && i * VECTOR_BYTES % LINE_BYTES == 0)
                prefetch(step + i * VECTOR_BYTES, ahead);
            sums[i] = add(sums[i], step + i * VECTOR_BYTES, type);
        }
    }
    const wf_type sum_type = type == WF_F16 || type == WF_BF16 ? WF_F32 : type;
    vector_u64 all = sums[0];
    UNROLLED for (int i = 1; i < ACCUMULATORS; i++) all =
        add(all, (const char *)&sums[i], sum_type);
    double result = 0;
    if (sum_type == WF_F32)
        for (int i = 0; i < 2 * F64_LANES; i++) result += ((vector_f32)all)[i];
    else if (sum_type == WF_F64)
        for (int i = 0; i < F64_LANES; i++) result += ((vector_f64)all)[i];
    else
        result = (double)vector_sum_u64(all);
    return result;
}

SPECIALISED double sum_any(const void *data, size_t bytes, wf_type type, size_t ahead) {
    switch (type) {
    case WF_F64: return sum_as(data, bytes, WF_F64, ahead);
    case WF_F32: return sum_as(data, bytes, WF_F32, ahead);
    case WF_BF16: return sum_as(data, bytes, WF_BF16, ahead);
    case WF_F16: return sum_as(data, bytes, WF_F16, ahead);
    default: return sum_as(data, bytes, WF_U64, ahead);
    }
}

double PEER(const void *data, size_t bytes, wf_type type, bool prefetching) {
    return prefetching ? sum_any(data, bytes, type, PREFETCH_BYTES) : sum_any(data, bytes, type, 0);
}

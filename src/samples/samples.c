#include "samples/samples.h"

#include <string.h>

#include "core/types.h"
#include "samples/normal.h"

/* Types of one or two bytes have at most this many values, so their later elements are picked
 * from the first ones, which is several times faster than drawing them. */
enum { POOL_BITS = 16, POOL = 1 << POOL_BITS };
enum { WIDE_EXPONENT = 40, BLOCK = 512 };

typedef struct layout {
    int bits;
    int fraction_bits; /* 0 for an integer type */
    bool is_signed;
} layout;

static const layout layouts[WF_TYPE_END] = {
    [WF_I8] = {8, 0, true},    [WF_I16] = {16, 0, true},  [WF_I32] = {32, 0, true},
    [WF_I64] = {64, 0, true},  [WF_U8] = {8, 0, false},   [WF_U16] = {16, 0, false},
    [WF_U32] = {32, 0, false}, [WF_U64] = {64, 0, false}, [WF_F16] = {16, 10, true},
    [WF_BF16] = {16, 7, true}, [WF_F32] = {32, 23, true}, [WF_F64] = {64, 52, true}};

static const char *const kind_names[WF_SAMPLE_KINDS] = {"normal", "lognormal", "half-zeros", "wide",
                                                        "any"};

const char *wf_sample_kind_name(wf_sample_kind kind) {
    return (unsigned)kind < WF_SAMPLE_KINDS ? kind_names[kind] : NULL;
}

bool wf_sample_kind_find(const char *name, wf_sample_kind *kind) {
    for (int i = 0; i < WF_SAMPLE_KINDS; i++) {
        if (strcmp(name, kind_names[i]) != 0) continue;
        *kind = (wf_sample_kind)i;
        return true;
    }
    return false;
}

/* ---- From a double to an element's bits ------------------------------------------------------ */

static int exponent_bias(layout type) {
    return (1 << (type.bits - type.fraction_bits - 2)) - 1;
}

static uint64_t encode_16_bit_float(double value, layout type) {
    const int bias = exponent_bias(type);
    const uint64_t sign = signbit(value) ? 0x8000 : 0;
    const uint64_t infinity = (uint64_t)(2 * bias + 1) << type.fraction_bits;
    if (isnan(value)) return sign | infinity | UINT64_C(1) << (type.fraction_bits - 1);
    if (value == 0) return sign;
    const int exponent = ilogb(value);
    if (exponent > bias) return sign | infinity;
    const int binade = exponent > 1 - bias ? exponent : 1 - bias;
    const uint64_t significand = (uint64_t)rint(ldexp(fabs(value), type.fraction_bits - binade));
    return sign | (((uint64_t)(binade + bias - 1) << type.fraction_bits) + significand);
}

static inline uint64_t encode_integer(double value, layout type) {
    const uint64_t largest = UINT64_MAX >> (64 - type.bits + type.is_signed);
    const uint64_t least = type.is_signed ? ~largest : 0;
    if (isnan(value)) return 0;
    if (value >= (double)largest) return largest;
    if (value <= (double)(int64_t)least) return least;
    return value < 0x1p63 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static inline uint64_t encode(double value, layout type) {
    if (!type.fraction_bits) return encode_integer(value, type);
    if (type.bits == 16) return encode_16_bit_float(value, type);
    const union {
        float value;
        uint32_t bits;
    } narrow = {(float)value};
    const union {
        double value;
        uint64_t bits;
    } wide = {value};
    return type.bits == 32 ? narrow.bits : wide.bits;
}

/* Constant sizes, so that each copy is one store. Both processors are little-endian. */
static inline void store(unsigned char *data, uint64_t index, int width, uint64_t bits) {
    switch (width) {
    case 8: memcpy(data + index, &bits, 1); break;
    case 16: memcpy(data + 2 * index, &bits, 2); break;
    case 32: memcpy(data + 4 * index, &bits, 4); break;
    default: memcpy(data + 8 * index, &bits, 8); break;
    }
}

void wf_sample_store_bits(void *data, uint64_t index, wf_type type, uint64_t bits) {
    store(data, index, layouts[type].bits, bits);
}

void wf_sample_store(void *data, uint64_t index, wf_type type, double value) {
    wf_sample_store_bits(data, index, type, encode(value, layouts[type]));
}

/* ---- The kinds ------------------------------------------------------------------------------- */

static void draw_values(double value[BLOCK], wf_sample_kind kind, wf_random *source) {
    const wf_ziggurat *ziggurat = wf_ziggurat_get();
    wf_random random = *source;
    for (int i = 0; i < BLOCK; i++) value[i] = wf_random_normal(&random, ziggurat);
    if (kind == WF_SAMPLE_LOGNORMAL)
        for (int i = 0; i < BLOCK; i++) value[i] = exp(value[i]);
    if (kind == WF_SAMPLE_HALF_ZEROS) {
        for (int i = 0; i < BLOCK; i++) {
            /* A table, since a branch on a random bit is mispredicted half the time. */
            const double choice[2] = {0, value[i]};
            value[i] = choice[wf_random_bits(&random) & 1];
        }
    }
    *source = random;
}

static void fill_from_normal(unsigned char *data, uint64_t count, layout type, wf_sample_kind kind,
                             wf_random random) {
    const double scale = type.fraction_bits ? 1 : ldexp(1, type.bits - 5);
    /* Only f16 is narrow enough for a lognormal value to overflow it. */
    const double ceiling = type.fraction_bits && type.bits == 16 ? 65504 : INFINITY;
    double value[BLOCK];
    for (uint64_t start = 0; start < count; start += BLOCK) {
        draw_values(value, kind, &random);
        for (uint64_t i = 0; i < BLOCK && start + i < count; i++) {
            const double scaled = scale * (type.is_signed ? value[i] : fabs(value[i]));
            uint64_t bits = encode(scaled < ceiling ? scaled : ceiling, type);
            /* A double has too few bits for a 64-bit integer. */
            if (!type.fraction_bits && type.bits == 64)
                bits ^= (bits >> 20 & 0xfff) * (bits != UINT64_MAX >> type.is_signed);
            store(data, start + i, type.bits, bits);
        }
    }
}

/* Random signs and fractions, with exponents within `reach` of 0 or as far as the type's go. */
static void fill_exponents(unsigned char *data, uint64_t count, layout type, int reach,
                           wf_random random) {
    const int bias = exponent_bias(type);
    if (reach > bias) reach = bias;
    const uint64_t exponent_mask = (uint64_t)(2 * bias + 1) << type.fraction_bits;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t field = (uint64_t)wf_random_between(&random, bias - reach, bias + reach);
        store(data, i, type.bits,
              (wf_random_bits(&random) & ~exponent_mask) | field << type.fraction_bits);
    }
}

static void fill_integer_lengths(unsigned char *data, uint64_t count, layout type,
                                 wf_random random) {
    for (uint64_t i = 0; i < count; i++) {
        const int shift = 64 - wf_random_between(&random, 1, type.bits);
        const uint64_t bits = wf_random_bits(&random);
        store(data, i, type.bits,
              type.is_signed ? (uint64_t)((int64_t)bits >> shift) : bits >> shift);
    }
}

static void fill_bytes(unsigned char *data, uint64_t bytes, wf_random random) {
    for (uint64_t i = 0; i < bytes / 8; i++) store(data, i, 64, wf_random_bits(&random));
    const uint64_t last = wf_random_bits(&random);
    if (bytes % 8) memcpy(data + bytes - bytes % 8, &last, bytes % 8);
}

static void pick_from_pool(unsigned char *data, uint64_t count, int width, wf_random random) {
    uint64_t picks = 0;
    for (uint64_t i = POOL; i < count; i++) {
        picks = i % (64 / POOL_BITS) ? picks >> POOL_BITS : wf_random_bits(&random);
        if (width == 8)
            data[i] = data[picks % POOL];
        else
            memcpy(data + 2 * i, data + 2 * (picks % POOL), 2);
    }
}

void wf_sample_fill(void *data, uint64_t count, wf_type type, wf_sample_kind kind, uint64_t seed) {
    const layout element = layouts[type];
    wf_random seeds = {seed};
    const wf_random random = {wf_random_bits(&seeds)};
    const bool is_floating = wf_type_is_floating(type);
    if (is_floating && kind == WF_SAMPLE_ANY) {
        fill_exponents(data, count, element, INT32_MAX, random);
    } else if (is_floating && kind == WF_SAMPLE_WIDE) {
        fill_exponents(data, count, element, WIDE_EXPONENT, random);
    } else if (kind == WF_SAMPLE_ANY) {
        fill_bytes(data, count * (uint64_t)(element.bits / 8), random);
    } else {
        const uint64_t drawn = element.bits <= 16 && count > POOL ? POOL : count;
        if (kind == WF_SAMPLE_WIDE)
            fill_integer_lengths(data, drawn, element, random);
        else
            fill_from_normal(data, drawn, element, kind, random);
        if (drawn < count)
            pick_from_pool(data, count, element.bits, (wf_random){wf_random_bits(&seeds)});
    }
}

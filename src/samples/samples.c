/* Fills arrays of any element type with random data of several distributions. */
#include "samples/samples.h"

#include <math.h>
#include <string.h>

#include "core/types.h"
#include "os/threads.h"
#include "samples/random.h"

/* Types of one or two bytes have at most this many values, so their later elements are picked
 * from the first ones, which is several times faster than drawing them. */
enum { POOL_BITS = 16, POOL = 1 << POOL_BITS };
enum { WIDE_EXPONENT = 40, BLOCK = 512 };

typedef struct layout {
    int bits;
    int fraction_bits; /* 0 for an integer type */
    bool is_signed;
} layout;

#define LAYOUT(constant, name, bytes, kind, precision, ...)                                        \
    [constant] = {8 * (bytes), (precision) - ((kind) == WF_TYPE_FLOATING),                         \
                  (kind) != WF_TYPE_UNSIGNED},
static const layout layouts[WF_TYPE_END] = {WF_ELEMENT_TYPES(LAYOUT)};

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

/* Rounds to a floating type that C lacks, such as f16, to nearest with ties to even. */
static uint64_t encode_narrow_float(double value, layout type) {
    const int bias = exponent_bias(type);
    const uint64_t sign = signbit(value) ? UINT64_C(1) << (type.bits - 1) : 0;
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
    if (type.bits < 32) return encode_narrow_float(value, type);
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

/* Sets an element of `width` bits. The sizes are constant so that each copy is one store, and both
 * processors that we support are little-endian. */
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

/* ---- Normal values, by Marsaglia and Tsang's ziggurat ---------------------------------------- */

enum { LAYERS = 256 };

/* Layers of equal area under exp(-x^2 / 2). Layer i reaches out to edge[i], and up from height[i]
 * to height[i + 1]; layer 0 stands for the base and the tail beyond edge[1]. */
typedef struct ziggurat_table {
    double edge[LAYERS + 1];
    double height[LAYERS + 1];
} ziggurat_table;

/* Where the tail must start for 256 layers of equal area to end at the curve's peak. */
static const double tail_start = 3.6541528853610088;

static ziggurat_table table;

static double density(double x) {
    return exp(-0.5 * x * x);
}

static void build_table(void) {
    const double tail_area = sqrt(M_PI_2) * erfc(tail_start * M_SQRT1_2);
    const double area = tail_start * density(tail_start) + tail_area;
    table.edge[0] = area / density(tail_start);
    table.edge[1] = tail_start;
    table.height[1] = density(tail_start);
    for (int i = 2; i < LAYERS; i++) {
        table.height[i] = table.height[i - 1] + area / table.edge[i - 1];
        table.edge[i] = sqrt(-2 * log(table.height[i]));
    }
    table.height[LAYERS] = 1;
}

static const ziggurat_table *get_ziggurat(void) {
    static wf_once once = WF_ONCE_INIT;
    wf_call_once(&once, build_table);
    return &table;
}

static double draw_tail(wf_random *random) {
    for (;;) {
        const double beyond = -log(wf_random_unit(random)) / tail_start;
        if (-2 * log(wf_random_unit(random)) > beyond * beyond) return tail_start + beyond;
    }
}

/* For a point beyond the next layer's edge: gives the value to use, or NaN to draw again. */
static double draw_overhang(const ziggurat_table *ziggurat, unsigned layer, double value,
                            uint64_t seed) {
    wf_random random = {seed};
    if (layer == 0) return copysign(draw_tail(&random), value);
    const double low = ziggurat->height[layer], high = ziggurat->height[layer + 1];
    return low + (high - low) * wf_random_unit(&random) < density(value) ? value : NAN;
}

static inline double draw_normal(wf_random *random, const ziggurat_table *ziggurat) {
    for (;;) {
        const uint64_t bits = wf_random_bits(random);
        const unsigned layer = bits % LAYERS;
        double value = (double)((int64_t)bits >> 8) * 0x1p-55 * ziggurat->edge[layer];
        if (fabs(value) < ziggurat->edge[layer + 1]) return value;
        value = draw_overhang(ziggurat, layer, value, wf_random_bits(random));
        if (!isnan(value)) return value;
    }
}

/* ---- Filling an array ------------------------------------------------------------------------ */

static void draw_values(double value[BLOCK], wf_sample_kind kind, wf_random *source) {
    const ziggurat_table *ziggurat = get_ziggurat();
    wf_random random = *source;
    for (int i = 0; i < BLOCK; i++) value[i] = draw_normal(&random, ziggurat);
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
    /* The largest finite value, which a lognormal one may exceed in a type as narrow as f16. */
    const double ceiling = type.fraction_bits
                               ? ldexp(2 - ldexp(1, -type.fraction_bits), exponent_bias(type))
                               : INFINITY;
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
    const bool is_floating = element.fraction_bits > 0;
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

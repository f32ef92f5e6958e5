/* An exact replacement for atomicAdd on float and double, for your own kernels.
 *
 *     __global__ void scatter(wf_planes<float> sums, const int *keys, const float *values) {
 *         const int i = blockIdx.x * blockDim.x + threadIdx.x;
 *         wf_atomic_add(&sums[keys[i]], values[i]);
 *     }
 *
 *     cudaMalloc(&memory, count * sizeof(wf_cell<float>));
 *     cudaMemset(memory, 0, count * sizeof(wf_cell<float>));
 *     const wf_planes<float> sums(memory, count);
 *     scatter<<<blocks, threads>>>(sums, keys, values);
 *     wf_round_cells(sums, count, results);
 *
 * A cell holds the exact sum of all that was added to it, so neither its bytes nor its rounded
 * value depend on the order of the additions. Only integers are computed with, so no compiler
 * option or rounding mode changes a result.
 *
 * This file needs C++11, and no library. It compiles under nvcc, NVRTC and warpfold's emulator; a
 * host compiler gets the types and wf_cell_value. Names in wf_detail are not for programs.
 *
 * How it works. A cell is a fixed-point number that spans every exponent of its type. Its digits
 * are signed 64-bit words, and a value of either sign is added to the one or two that hold its
 * bits. An atomic addition returns the old digit, which tells the one thread whose addition wrapped
 * around; that thread adds the carry to the next digit. A last word takes the carries of the
 * highest digit, and has two flags for infinities and NaNs.
 */
#ifndef WARPFOLD_DEVICE_CUH
#define WARPFOLD_DEVICE_CUH

#if defined(__CUDACC__) || defined(WF_EMULATED)
#define WF_HAS_KERNELS 1
#define WF_ANYWHERE __host__ __device__
#else
#define WF_HAS_KERNELS 0
#define WF_ANYWHERE
#endif

#ifndef __CUDACC_RTC__
#include <string.h>
#endif

/* CUDA's types for results, which are complete once their own headers are included. */
struct __half;
struct __nv_bfloat16;

/* The same results as their bits, for programs that lack those headers. */
struct wf_f16_bits {
    unsigned short bits;
};
struct wf_bf16_bits {
    unsigned short bits;
};

namespace wf_detail {

typedef unsigned long long word;
typedef long long digit;

/* A floating type's encoding. The precision counts the hidden bit. */
template <typename Bits, int significand_bits, int exponent_bits> struct ieee {
    typedef Bits bits;
    static constexpr int precision = significand_bits;
    static constexpr int max_exponent = (1 << (exponent_bits - 1)) - 1;
    static constexpr int min_exponent = 1 - max_exponent;
    static constexpr word hidden_bit = word(1) << (precision - 1);
    static constexpr word sign_bit = hidden_bit << exponent_bits;
    static constexpr word infinity = sign_bit - hidden_bit;
};

template <typename Floating> struct format;
template <> struct format<double> : ieee<word, 53, 11> {};
template <> struct format<float> : ieee<unsigned, 24, 8> {};
template <> struct format<wf_f16_bits> : ieee<unsigned short, 11, 5> {};
template <> struct format<wf_bf16_bits> : ieee<unsigned short, 8, 8> {};
template <> struct format<__half> : format<wf_f16_bits> {};
template <> struct format<__nv_bfloat16> : format<wf_bf16_bits> {};

/* Digit k counts units of 2^(unit + spacing * k). The last word, whose index is `digits`, counts
 * the highest digit's carries in the 62 bits above its flags. */
template <typename Summed> struct layout;

/* Doubles are multiples of 2^-1074 below 2^1024. The last word reaches
 * 2^(-1082 + 64 * 32 + 64 + 61) = 2^1091, more than 2^64 times any double. Most doubles overlap two
 * digits; the 8 bits to spare at the bottom put those from 2^-6 to 2^5 within one. */
template <> struct layout<double> { static constexpr int unit = -1082, spacing = 64, digits = 33; };

/* A float's lowest bit is from 2^-149 to 2^104, and so among the 7 * 37 places from 2^-154. Shifted
 * by up to 36, its 24 bits fit one digit. The last word reaches 2^(-154 + 37 * 6 + 64 + 61) =
 * 2^193, more than 2^64 times any float. */
template <> struct layout<float> { static constexpr int unit = -154, spacing = 37, digits = 7; };

/* A NaN is kept as both infinities, whose sum it is. */
enum { flag_plus_infinity = 1, flag_minus_infinity = 2, flag_nan = 3, flag_bits = 2 };

} // namespace wf_detail

/* ---- Cells ----------------------------------------------------------------------------------- */

/* One sum of floats, in 64 bytes, or of doubles, in 272. All zero bytes is an empty sum. It may be
 * in global or shared memory. */
template <typename Summed> struct wf_cell {
    unsigned long long words[wf_detail::layout<Summed>::digits + 1];
};

/* A pointer into an array of cells that is stored as planes: the first word of every cell, then the
 * second of every cell, and so on. Values of like size then touch only a plane or two, which stay
 * in the cache where an array of wf_cell would not. It owns nothing, and is passed by value. */
template <typename Summed> struct wf_planes {
    unsigned long long *first; /* the first word of the cell that it points to */
    unsigned long long stride; /* the words in a plane */

    /* It serves only to have its address taken, as in &sums[i]. */
    struct reference {
        unsigned long long *first, stride;
        WF_ANYWHERE wf_planes operator&() const {
            return wf_planes(first, stride);
        }
    };

    wf_planes() = default;
    /* `memory` has count * sizeof(wf_cell<Summed>) bytes, and is aligned to 8. */
    WF_ANYWHERE wf_planes(void *memory, unsigned long long count)
        : first(static_cast<unsigned long long *>(memory)), stride(count) {}

    WF_ANYWHERE wf_planes operator+(long long index) const {
        return wf_planes(first + index, stride);
    }
    WF_ANYWHERE reference operator[](long long index) const {
        return reference{first + index, stride};
    }
};

namespace wf_detail {

/* A wf_cell is stored just as planes of one cell are, so the arithmetic knows only planes. */
template <typename Summed> WF_ANYWHERE wf_planes<Summed> as_planes(const wf_cell<Summed> *cell) {
    return wf_planes<Summed>(const_cast<wf_cell<Summed> *>(cell), 1);
}

template <typename Summed> WF_ANYWHERE wf_planes<Summed> as_planes(wf_planes<Summed> cell) {
    return cell;
}

template <typename Summed> WF_ANYWHERE word *word_of(wf_planes<Summed> cell, int index) {
    return cell.first + word(index) * cell.stride;
}

/* What adding to a digit carries out of it: 1 or -1 if it wraps around, else 0. */
WF_ANYWHERE inline digit carry_of(digit before, digit addend) {
    const digit after = digit(word(before) + word(addend));
    const bool wraps = ((before ^ after) & (addend ^ after)) < 0;
    return !wraps ? 0 : addend < 0 ? -1 : 1;
}

/* The number upper * 2^64 + lower. */
struct digit_pair {
    digit lower, upper;
};

/* `shift` is from 0 to 63. */
WF_ANYWHERE inline digit_pair shift_left(digit value, int shift) {
    const digit lower = digit(word(value) << shift);
    return digit_pair{lower, (value >> 1 >> (63 - shift)) + (lower < 0)};
}

/* ---- Rounding -------------------------------------------------------------------------------- */

WF_ANYWHERE inline int leading_zeros(word nonzero) {
#ifdef __CUDA_ARCH__
    return __clzll(digit(nonzero));
#else
    return __builtin_clzll(nonzero);
#endif
}

/* The bits nearest to `significand` * 2^(exponent - 63). Its highest bit is set, and its lowest is
 * set if the true value has any nonzero bit from there down. */
template <typename Format> WF_ANYWHERE word encode(word significand, int exponent) {
    if (exponent > Format::max_exponent) return Format::infinity;
    const int above_least = exponent - Format::min_exponent;
    const int dropped = 64 - Format::precision - (above_least < 0 ? above_least : 0);
    if (dropped > 64) return 0;
    const word kept = significand >> 1 >> (dropped - 1), rest = significand << (64 - dropped);
    const word half = word(1) << 63;
    const bool rounds_up = rest > half || (rest == half && (kept & 1));
    /* The hidden bit adds 1 to the exponent's field, and so does rounding up past all ones. */
    return word(above_least < 0 ? 0 : above_least) * Format::hidden_bit + kept + rounds_up;
}

/* What rounding needs of a number in base 2^64, whose signed digits are pushed from the lowest up.
 * No digit's magnitude passes 2^63, so all those below a digit come to less than one of its units,
 * and have the sign of the highest nonzero one among them. */
struct leading_digits {
    digit high, low, tail;   /* the highest nonzero digit, the next, and the next nonzero one */
    digit previous, earlier; /* the latest digit, and the highest nonzero one below it */
    int count, high_index;

    WF_ANYWHERE void push(digit next) {
        if (next != 0) {
            high = next;
            low = previous;
            tail = earlier;
            high_index = count;
        }
        if (previous != 0) earlier = previous;
        previous = next;
        count++;
    }
};

/* The bits nearest to a number whose lowest digit counts units of 2^unit. Unless it is 0, its two
 * leading digits come to at least 2^63 - 1. That has more bits than any precision, so the tail can
 * only break a tie. */
template <typename Format> WF_ANYWHERE word encode_digits(const leading_digits &number, int unit) {
    const digit high = number.high, low = number.low, tail = number.tail;
    if (high == 0) return 0;
    int exponent = unit + 64 * (number.high_index - 1); /* of the lowest bit of `lower` */
    const bool is_negative = high < 0;
    word upper = word(high) - (low < 0), lower = word(low);
    /* -2^63 * 2^64 and a negative `low` wrap around here, and negating them wraps back. */
    if (is_negative) {
        upper = ~upper + (lower == 0);
        lower = 0 - lower;
    }
    if (tail != 0 && (tail < 0) != is_negative) {
        upper -= lower == 0;
        lower--;
    }
    if (upper == 0) {
        upper = lower;
        lower = 0;
        exponent -= 64;
    }
    const int shift = leading_zeros(upper);
    const bool is_inexact = tail != 0 || lower << shift != 0;
    const word significand = upper << shift | lower >> 1 >> (63 - shift) | word(is_inexact);
    return encode<Format>(significand, exponent + 127 - shift) | is_negative * Format::sign_bit;
}

template <typename Format, typename Summed> WF_ANYWHERE word rounded_bits(wf_planes<Summed> cell) {
    const int digits = layout<Summed>::digits, spacing = layout<Summed>::spacing;
    const word last = *word_of(cell, digits), flags = last & flag_nan;
    if (flags == flag_nan) return Format::infinity | Format::hidden_bit >> 1;
    if (flags) return Format::infinity | (flags == flag_minus_infinity) * Format::sign_bit;

    /* Digits that overlap are added up in base 2^64. No shift passes 57, and at most two digits
     * start within 64 bits, so `pending.upper` can't overflow. */
    leading_digits number = {};
    digit_pair pending = {};
    for (int k = 0; k <= digits; k++) {
        const int position = k < digits ? spacing * k : spacing * (digits - 1) + 64;
        if (position / 64 > number.count) {
            number.push(pending.lower);
            pending = digit_pair{pending.upper, 0};
        }
        const digit value = k < digits ? digit(*word_of(cell, k)) : digit(last) >> flag_bits;
        const digit_pair part = shift_left(value, position % 64);
        pending.upper += part.upper + carry_of(pending.lower, part.lower);
        pending.lower = digit(word(pending.lower) + word(part.lower));
    }
    number.push(pending.lower);
    number.push(pending.upper);
    return encode_digits<Format>(number, layout<Summed>::unit);
}

} // namespace wf_detail

/* A cell's sum, rounded once, to nearest with ties to even. `Rounded` is double, float, __half,
 * __nv_bfloat16, wf_f16_bits or wf_bf16_bits. `cell` is a pointer to a wf_cell, or a wf_planes.
 *
 * The additions must be over: after __syncthreads for a block's own, else after their kernel. The
 * host can call this on cells in its own memory. */
template <typename Rounded, typename Cells> WF_ANYWHERE Rounded wf_cell_value(Cells cell) {
    typedef wf_detail::format<Rounded> format;
    typedef typename format::bits bits;
    const bits encoded = bits(wf_detail::rounded_bits<format>(wf_detail::as_planes(cell)));
    Rounded value;
    memcpy(static_cast<void *>(&value), &encoded, sizeof value);
    return value;
}

#if WF_HAS_KERNELS

/* ---- Adding ---------------------------------------------------------------------------------- */

namespace wf_detail {

/* Returns the carry. */
__device__ inline digit add_to_word(word *target, digit addend) {
    return addend == 0 ? 0 : carry_of(digit(atomicAdd(target, word(addend))), addend);
}

/* `addend` is a multiple of 4, so the flags stay. Only merging can outgrow the word, by doubling a
 * sum again and again, and then the sum is marked as lost. */
template <typename Summed> __device__ void add_to_last(wf_planes<Summed> cell, digit addend) {
    word *last = word_of(cell, layout<Summed>::digits);
    if (add_to_word(last, addend) != 0) atomicOr(last, word(flag_nan));
}

/* Adds `addend` units of digit k. Its upper part, below 2^53, joins the carry of its lower. That
 * part is 0 where digits overlap, and for the highest digit, so neither product can overflow. */
template <typename Summed>
__device__ void add_at_digit(wf_planes<Summed> cell, int k, digit_pair addend) {
    const digit carry_unit = digit(1) << (64 - layout<Summed>::spacing);
    digit carry = addend.upper + add_to_word(word_of(cell, k), addend.lower);
    while (carry != 0) {
        if (++k == layout<Summed>::digits) return add_to_last(cell, carry * (1 << flag_bits));
        carry = add_to_word(word_of(cell, k), carry * carry_unit);
    }
}

/* Adds significand * 2^exponent. */
template <typename Summed>
__device__ void add_scaled(wf_planes<Summed> cell, digit significand, int exponent) {
    const unsigned position = unsigned(exponent - layout<Summed>::unit);
    const unsigned spacing = layout<Summed>::spacing;
    add_at_digit(cell, int(position / spacing), shift_left(significand, int(position % spacing)));
}

template <typename Format, typename Summed>
__device__ void add_encoded(wf_planes<Summed> cell, typename Format::bits encoded) {
    const bool is_negative = (encoded & Format::sign_bit) != 0;
    const word magnitude = encoded & (Format::sign_bit - 1);
    if (magnitude >= Format::infinity) {
        const word flag = is_negative ? flag_minus_infinity : flag_plus_infinity;
        atomicOr(word_of(cell, layout<Summed>::digits),
                 magnitude > Format::infinity ? word(flag_nan) : flag);
        return;
    }
    /* A subnormal has no hidden bit, and the exponent of the least normal value. */
    const int field = int(magnitude / Format::hidden_bit), above_least = field ? field - 1 : 0;
    const digit significand = digit(magnitude - word(above_least) * Format::hidden_bit);
    add_scaled(cell, is_negative ? -significand : significand,
               Format::min_exponent + above_least - (Format::precision - 1));
}

/* A float is not converted even for a cell of doubles, since -ftz would lose a subnormal. */
template <typename Summed> __device__ void add(wf_planes<Summed> cell, float value) {
    add_encoded<format<float>>(cell, __float_as_uint(value));
}

template <typename Summed> __device__ void add(wf_planes<Summed> cell, double value) {
    static_assert(sizeof(Summed) == sizeof value,
                  "a cell of floats can't hold a double: cast the value, or use cells of doubles");
    add_encoded<format<double>>(cell, word(__double_as_longlong(value)));
}

/* 2^0 is 6 places into a digit of floats, so 32 bits fit there. */
template <typename Summed> __device__ void add(wf_planes<Summed> cell, int value) {
    add_scaled(cell, value, 0);
}

template <typename Summed> __device__ void merge(wf_planes<Summed> to, wf_planes<Summed> from) {
    const int digits = layout<Summed>::digits;
    for (int k = 0; k < digits; k++) add_at_digit(to, k, digit_pair{digit(*word_of(from, k)), 0});
    const word last = *word_of(from, digits), flags = last & flag_nan;
    add_to_last(to, digit(last - flags));
    if (flags) atomicOr(word_of(to, digits), flags);
}

} // namespace wf_detail

/* Adds a float or an int to any cell, or a double to a cell of doubles. `cell` is a pointer to a
 * wf_cell, or a wf_planes. Any threads of one GPU may add to a cell at once. Unlike atomicAdd, this
 * returns nothing: the sum so far would depend on the order. */
template <typename Cells, typename Addend> __device__ void wf_atomic_add(Cells cell, Addend value) {
    wf_detail::add(wf_detail::as_planes(cell), value);
}

/* Adds the whole sum of `from` to `to`, a cell of the same type, as when a block has summed in
 * shared memory. The additions to `from` must be over, and those to `to` may go on. */
template <typename ToCells, typename FromCells>
__device__ void wf_atomic_merge(ToCells to, FromCells from) {
    wf_detail::merge(wf_detail::as_planes(to), wf_detail::as_planes(from));
}

/* ---- Rounding an array ----------------------------------------------------------------------- */

/* The kernel of wf_round_cells, for hosts that launch by name. Any one-dimensional grid will do. */
template <typename Cells, typename Rounded>
__global__ void wf_round_kernel(Cells cells, unsigned long long count, Rounded *results) {
    const unsigned long long width = blockDim.x, step = width * gridDim.x;
    for (unsigned long long i = width * blockIdx.x + threadIdx.x; i < count; i += step)
        results[i] = wf_cell_value<Rounded>(cells + i);
}

#if defined(CUDART_VERSION) && !defined(__CUDACC_RTC__)

/* Queues on `stream` the rounding of `count` cells, as by wf_cell_value, into `results`. Both are
 * in memory that the GPU can reach, and don't overlap. The cells stay as they are. It neither waits
 * nor allocates, so a graph can capture it. Returns cudaGetLastError() after the launch. */
template <typename Cells, typename Rounded>
cudaError_t wf_round_cells(Cells cells, unsigned long long count, Rounded *results,
                           cudaStream_t stream = 0) {
    const unsigned threads = 256, most_blocks = 1 << 16;
    if (count == 0) return cudaSuccess;
    if (!wf_detail::as_planes(cells).first || !results) return cudaErrorInvalidValue;
    const unsigned long long needed = (count - 1) / threads + 1;
    const unsigned blocks = needed < most_blocks ? unsigned(needed) : most_blocks;
    wf_round_kernel<<<blocks, threads, 0, stream>>>(cells, count, results);
    return cudaGetLastError();
}

#endif
#endif /* WF_HAS_KERNELS */

#undef WF_ANYWHERE
#undef WF_HAS_KERNELS

#endif

/* The exact sum, in one launch; compiled once for each element type.
 *
 * The family included below says how one thread sums: start_sum, add_vectors, settle (makes room
 * for ADDITIONS_BETWEEN_CARRIES more elements), store_rows and row_value. Its result is a column
 * of the block's table, in which row r counts units of 2^(LOW_EXPONENT + r * ROW_BITS). */
#include "gpu/kernels/element.cuh"
#include "gpu/kernels/finish.cuh"

#if ELEMENT_KIND == KIND_i || ELEMENT_KIND == KIND_u
#include "gpu/kernels/sum_integer.cuh"
#elif ELEMENT_BITS < 64
#include "gpu/kernels/sum_single.cuh"
#else
#include "gpu/kernels/sum_double.cuh"
#endif

enum {
    WORDS = WF_SPECIAL_KINDS + DIGITS,
    /* A tile is what one warp loads at once. */
    TILE_VECTORS = LOADS * WF_WARP,
    /* Two tiles' worth is kept for the ragged parts: at most LOADS vectors and five elements. */
    TILES_BETWEEN_CARRIES = ADDITIONS_BETWEEN_CARRIES / (LOADS * PER_VECTOR) - 2
};

DEVICE void load_tile(uint4 *vectors, const uint4 *body, uint64_t tile) {
    const uint4 *mine = body + tile * TILE_VECTORS + lane_index();
#pragma unroll
    for (int i = 0; i < LOADS; i++) vectors[i] = __ldcs(mine + i * WF_WARP);
}

/* The grid's warps take tiles in turn. Where the table leaves room for few warps, each loads its
 * next tile before it adds the current one, so that memory stays busy. */
DEVICE void add_tiles(thread_sum *sum, const uint4 *body, uint64_t tiles) {
    const unsigned stride = gridDim.x * warps_in_block();
    uint64_t tile = blockIdx.x * warps_in_block() + warp_index();
    if (tile >= tiles) return;
    uint4 current[LOADS], next[LOADS];
    load_tile(current, body, tile);
    for (int room = TILES_BETWEEN_CARRIES; (tile += stride) < tiles;) {
        if (LOADS_AHEAD) {
            load_tile(next, body, tile);
            __syncwarp(); /* keeps the compiler from moving those loads down to their use */
        }
        add_vectors(sum, current, LOADS);
        if (!LOADS_AHEAD) load_tile(next, body, tile);
#pragma unroll
        for (int i = 0; i < LOADS; i++) current[i] = next[i];
        if (--room) continue;
        settle(sum);
        room = TILES_BETWEEN_CARRIES;
    }
    add_vectors(sum, current, LOADS);
}

/* Each element goes in as a vector of its own, padded with zeros. */
DEVICE void add_elements(thread_sum *sum, const element_bits *elements, unsigned count) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
        const uint64_t bits = elements[i];
        uint4 vector = make_uint4((uint32_t)bits, (uint32_t)(bits >> 32), 0, 0);
        add_vectors(sum, &vector, 1);
    }
}

/* An array is a head of elements up to a line boundary, whole tiles, leftover vectors, and a tail
 * of elements. The last block, which has the fewest tiles, takes the ragged parts. */
DEVICE void add_array(thread_sum *sum, const element_bits *data, uint64_t count) {
    const uint64_t gap = -(uint64_t)data % WF_BODY_ALIGNMENT / sizeof *data;
    const uint64_t head = gap < count ? gap : count;
    const uint4 *body = (const uint4 *)(data + head);
    const uint64_t vectors = (count - head) / PER_VECTOR, tiles = vectors / TILE_VECTORS;
    add_tiles(sum, body, tiles);
    if (blockIdx.x != gridDim.x - 1) return;
#pragma unroll 1
    for (uint64_t i = tiles * TILE_VECTORS + threadIdx.x; i < vectors; i += blockDim.x) {
        uint4 vector = __ldcs(body + i);
        add_vectors(sum, &vector, 1);
    }
    add_elements(sum, data, (unsigned)head);
    add_elements(sum, (const element_bits *)(body + vectors), (count - head) % PER_VECTOR);
}

/* The block layer: a warp sums one row of the table and adds it to the block's digits. Each digit
 * gets at most 16 parts below 2^33, so the words of 2^12 blocks stay below 2^51. */
DEVICE void merge_row(int row, int64_t *digit) {
    int64_t low = 0, high = 0; /* halves, since the cells of a row may sum to more than 64 bits */
#pragma unroll 4
    for (unsigned warp = 0; warp < warps_in_block(); warp++) {
        const int64_t value = row_value(table_column(warp, ROWS), row);
        low += value & WF_DIGIT_MASK;
        high += value >> WF_DIGIT_BITS;
    }
    if (!__any_sync(ALL_LANES, low || high)) return;
    const int position = LOW_EXPONENT + ROW_BITS * row - WF_SUM_LOW_EXPONENT;
    const wf_digit_parts below = wf_digits_cut(warp_sum(low), position);
    const wf_digit_parts above = wf_digits_cut(warp_sum(high), position);
    const unsigned lane = lane_index();
    int64_t part = 0;
#pragma unroll
    for (unsigned i = 0; i < 3; i++)
        part += (lane == i ? below.part[i] : 0) + (lane == i + 1 ? above.part[i] : 0);
    if (part) atomic_add(&digit[below.index - FIRST_DIGIT + lane], part);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    wf_sum_kernel(wf_sum_job job) {
    __shared__ int64_t words[WORDS];
    for (unsigned i = threadIdx.x; i < WORDS; i += blockDim.x) words[i] = 0;
    thread_sum sum = start_sum();
#if MAY_BE_BOOL
    sum.is_bool = job.is_bool;
#endif
    add_array(&sum, (const element_bits *)job.data, job.count);
    store_rows(&sum);
    __syncthreads(); /* the table is complete, and the words are clear */
    merge_specials(&sum.specials, words);
    for (int row = warp_index(); row < ROWS; row += warps_in_block())
        merge_row(row, words + WF_SPECIAL_KINDS);
    __syncthreads(); /* the words are complete */
    if (warp_index() != 0 || !merge_grid(words, WORDS, job.scratch)) return;
    if (job.format.bytes)
        deliver_rounded(words, FIRST_DIGIT, DIGITS, &job);
    else
        deliver_words(words, WORDS, (uint64_t *)job.result);
}

/* The sum of floating elements, a tile at a time.
 *
 * A tile of f32 or f64 is first added plainly, if its neighbours' span gives that a chance of being
 * exact. Otherwise one pass slices it in a window guessed from the tiles before, and measures its
 * span. If the window proves not to hold that span, the result is dropped and the tile, now in the
 * cache, is sliced again. So a guess decides only the speed. What no window holds goes to bins. */
#include "cpu/bins.h"
#include "cpu/kernels.h"
#include "cpu/numbers.h"
#include "cpu/plain.h"
#include "cpu/screen.h"
#include "cpu/slices.h"

enum {
    /* A slice takes at most 2^51 units from a double, and fewer from a narrower type, which can't
     * round up to its window's top. So a tile's sum is below 2^63. */
    TILE = ELEMENT_BITS == 64 ? 1 << 11 : 1 << 12,
    /* Tiles with NaNs or infinities are copied to the stack, in pieces of this length. */
    PIECE = 8192 / sizeof(element),
    /* The first guess comes from this many elements. */
    SAMPLE = 128,
    /* After this many tiles the window is fitted to them alone, so that it can shrink. */
    TILES_PER_REVIEW = 8,
    /* Fewer elements don't repay clearing the flag that proves a plain sum. */
    SHORTEST_PLAIN = 512,
    /* The most tiles that are sliced, after plain sums have failed, before another is tried. */
    LONGEST_PAUSE = 255,
    TYPE_SLICES = (TYPE_TOP - TYPE_BOTTOM - 1) / WF_SLICE_BITS + 1,
    NEEDS_BINS = (int)TYPE_SLICES > (int)WF_MOST_SLICES
};

typedef struct summer {
    wf_superaccumulator *total;
    int64_t *bins;    /* NULL until a tile needs them */
    wf_window window; /* the guess for the next tile */
    wf_span recent;   /* of the tiles since the last review */
    unsigned tiles;
    unsigned pause, pause_left; /* in tiles */
    bool expects_specials;
} summer;

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

SPECIALISED wf_span slice_tile(const element *data, size_t count, int bottom, int slices,
                               wf_superaccumulator *total) {
    const wf_window window = {bottom, slices};
    screen extremes = screen_start();
    slicer cutter;
    slicer_start(&cutter, window);
    for (const element *line = data; line < data + count; line += LINE) {
        prefetch_stream(line, PREFETCH_BYTES);
        screen_line(&extremes, line);
        UNROLLED for (int i = 0; i < LINE; i += F64_LANES)
            slicer_add(&cutter, slices, vector_widen(line + i));
    }
    const wf_span span = screen_span(extremes);
    if (wf_window_holds(window, span) && !has_specials(span))
        slicer_finish(&cutter, window, count, total->digit, WF_SUM_LOW_EXPONENT);
    return span;
}

/* Returns the tile's span, having added the tile if it is finite and the window holds it. */
static wf_span try_window(const element *data, size_t count, wf_window window,
                          wf_superaccumulator *total) {
    if (!window.slices) return measure_span(data, count);
    if (window.slices == 1 || TYPE_SLICES == 1)
        return slice_tile(data, count, window.bottom, 1, total);
    switch (window.slices) {
    case 2: return slice_tile(data, count, window.bottom, 2, total);
    case 3: return slice_tile(data, count, window.bottom, 3, total);
    case 4: return slice_tile(data, count, window.bottom, 4, total);
    default: return slice_tile(data, count, window.bottom, WF_MOST_SLICES, total);
    }
}

/* Adds a tile and says so, unless it has a NaN or an infinity. */
static bool add_finite_tile(summer *state, const element *data, size_t count) {
    const wf_span span = try_window(data, count, state->window, state->total);
    if (has_specials(span)) return false;
    state->recent = wf_span_union(state->recent, span);
    if (!wf_window_holds(state->window, span)) {
        const wf_window own = wf_window_around(span), shared = wf_window_around(state->recent);
        state->window = shared.slices ? shared : own;
        if (!NEEDS_BINS || own.slices)
            try_window(data, count, own, state->total);
        else if (state->bins)
            add_to_bins(state->bins, data, count, state->total);
        else
            add_without_bins(data, count, state->total);
    }
    if (++state->tiles % TILES_PER_REVIEW == 0) {
        state->window = wf_window_around(state->recent);
        state->recent = span;
    }
    return true;
}

/* Not inlined, so that only the data that needs the copy pays for its stack. */
__attribute__((noinline)) static void add_tile_with_specials(summer *state, const element *data,
                                                             size_t count) {
    _Alignas(LINE_BYTES) element finite[PIECE];
    state->expects_specials = false;
    for (size_t i = 0; i < count; i += PIECE) {
        const size_t length = least(count - i, PIECE);
        state->expects_specials |= take_specials(data + i, length, finite, state->total);
        add_finite_tile(state, finite, length);
    }
}

static bool suits_plain_sum(const summer *state, size_t count) {
    return ELEMENT_BITS >= 32 && count >= SHORTEST_PLAIN && !state->expects_specials &&
           state->window.slices && state->window.slices <= PLAIN_PARTS && wf_inexact_works();
}

/* Adds a tile and says so, if that can be done plainly. */
static bool add_plain_tile(summer *state, const element *data, size_t count) {
    if (!suits_plain_sum(state, count)) return false;
    if (state->pause_left) {
        state->pause_left--;
        return false;
    }
    double parts[PLAIN_PARTS];
    if (!sum_plainly(data, count, parts)) {
        state->pause_left = state->pause;
        state->pause = (unsigned)least(4 * state->pause + 3, LONGEST_PAUSE);
        return false;
    }
    state->pause /= 2;
    for (int i = 0; i < PLAIN_PARTS; i++) wf_add_double(state->total, parts[i]);
    return true;
}

static void add_tile(summer *state, const element *data, size_t count) {
    if (add_plain_tile(state, data, count)) return;
    if (state->expects_specials || !add_finite_tile(state, data, count))
        add_tile_with_specials(state, data, count);
}

static bool wants_bins(const summer *state, size_t left) {
    return NEEDS_BINS && !state->window.slices && !state->bins && left >= BINS_WORTHWHILE;
}

/* Adds tiles until it wants bins, and returns how many elements that was. */
static size_t add_tiles(summer *state, const element *data, size_t count) {
    size_t done = 0;
    while (done < count && !wants_bins(state, count - done)) {
        const size_t length = least(count - done, TILE);
        add_tile(state, data + done, length);
        done += length;
    }
    return done;
}

/* Not inlined either: f64's bins take 16 KiB. */
__attribute__((noinline)) static void add_tiles_with_bins(summer state, const element *data,
                                                          size_t count) {
    int64_t bins[BINS] = {0};
    state.bins = bins;
    add_tiles(&state, data, count);
    add_bins_to_total(bins, state.total);
}

static wf_window first_guess(const element *data, size_t count) {
    const wf_span span = measure_span(data, least(count, SAMPLE));
    return wf_window_around(has_specials(span) ? WF_EMPTY_SPAN : span);
}

void KERNEL(sum)(const void *data, size_t count, wf_superaccumulator *total) {
    const element *elements = data;
    const size_t in_lines = count - count % LINE;
    summer state = {
        .total = total, .window = first_guess(elements, in_lines), .recent = WF_EMPTY_SPAN};
    const size_t done = add_tiles(&state, elements, in_lines);
    if (done < in_lines) add_tiles_with_bins(state, elements + done, in_lines - done);
    if (in_lines < count) {
        element padded[LINE] = {0};
        memcpy(padded, elements + in_lines, (count - in_lines) * sizeof(element));
        add_tile(&state, padded, LINE);
    }
}

/* The exact state of one group's numbers, small enough for millions of groups.
 *
 * A moment is a 128-bit integer times 2^two * 5^five, which ordinary amounts never outgrow. When a
 * term doesn't fit beside it, the moment is added to a big number on the heap, its spill, and
 * starts again from that term. NaNs and infinities are counted in the spill too. */
#include <stdlib.h>

#include "os/memory.h"
#include "query/groups.h"

typedef struct moment {
    uint64_t low, high; /* in two's complement */
    int16_t two, five;
    uint32_t spill; /* its place in the list, from 1; or 0 */
} moment;

/* Only `capacity` limbs of the big number are allocated. */
typedef struct spill {
    int64_t special[WF_SPECIAL_KINDS];
    int capacity;
    wf_big big;
} spill;

/* Extremes follow the moments. */
typedef struct group_state {
    int64_t count;
    moment moments[];
} group_state;

wf_state_layout wf_layout_for(uint32_t operations, bool skip_nan) {
    wf_state_layout layout = {.skip_nan = skip_nan};
    (void)wf_header_for(operations, &layout.header); /* a query's are always a valid set */
    layout.header.is_decimal = true;
    for (wf_moment m = 0; (int)m < WF_MOMENTS; m++)
        if (wf_has_moment(layout.header.fields, m)) layout.moments[layout.moment_count++] = m;
    layout.bytes = (uint32_t)(sizeof(group_state) + layout.moment_count * sizeof(moment));
    for (int which = WF_LEAST; which <= WF_GREATEST; which++) {
        if (!wf_has_extreme(layout.header.fields, which)) continue;
        layout.extreme_at[which] =
            (uint32_t)(wf_divide_up(layout.bytes, _Alignof(wf_element)) * _Alignof(wf_element));
        layout.bytes = layout.extreme_at[which] + sizeof(wf_element);
    }
    return layout;
}

static group_state *state_at(const wf_state_layout *layout, const wf_group_states *states,
                             uint32_t group) {
    return (void *)(states->bytes + (size_t)group * layout->bytes);
}

static wf_element *extreme_of(const wf_state_layout *layout, group_state *state, int which) {
    return (void *)((char *)state + layout->extreme_at[which]);
}

/* Groups are visited at random, so without huge pages most visits would miss the TLB too. */
void *wf_enlarge_array(void *old, size_t used, size_t bytes) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    if (bytes < HUGE_PAGE_BYTES / 2) return realloc(old, bytes);
    bytes = wf_divide_up(bytes, HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;
    void *larger = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (!larger) return NULL;
    wf_pages_prefer_huge(larger, bytes);
    if (used) memcpy(larger, old, used);
    free(old);
    return larger;
}

static bool reach(const wf_state_layout *layout, wf_group_states *states, uint32_t count) {
    if (count <= states->count) return true;
    if (count > states->capacity) {
        const size_t capacity = (size_t)1 << wf_bit_length((count - 1) | 1);
        char *bytes = wf_enlarge_array(states->bytes, (size_t)states->count * layout->bytes,
                                       capacity * layout->bytes);
        if (!bytes) return false;
        states->bytes = bytes;
        states->capacity = (uint32_t)capacity;
    }
    memset(state_at(layout, states, states->count), 0,
           (size_t)(count - states->count) * layout->bytes);
    states->count = count;
    return true;
}

/* ---- Spills ---------------------------------------------------------------------------------- */

static spill **spill_at(const wf_group_states *states, uint32_t place) {
    return (spill **)(void *)states->spills.bytes + (place - 1);
}

static size_t spill_bytes(int limbs) {
    return offsetof(spill, big.limb) + (size_t)limbs * sizeof(uint64_t);
}

/* Copies one to where all its limbs exist. */
static void load_spill(const wf_group_states *states, const moment *from, spill *to) {
    memset(to, 0, spill_bytes(0));
    if (!from->spill) return;
    const char *stored = (const char *)*spill_at(states, from->spill);
    memcpy(to, stored, spill_bytes(0));
    memcpy(to->big.limb, stored + spill_bytes(0), (size_t)to->big.count * sizeof(uint64_t));
}

static bool store_spill(wf_group_states *states, moment *to, spill *from) {
    const bool is_new = !to->spill;
    if (is_new) {
        wf_buffer_add(&states->spills, &(spill *){NULL}, sizeof(spill *));
        if (states->spills.failed) return false;
    }
    const uint32_t place = is_new ? (uint32_t)(states->spills.size / sizeof(spill *)) : to->spill;
    spill **stored = spill_at(states, place);
    if (is_new || from->big.count > from->capacity) {
        from->capacity = from->big.count + 1;
        void *larger = realloc(*stored, spill_bytes(from->capacity));
        if (!larger) return false;
        *stored = larger;
    }
    to->spill = place;
    memcpy(*stored, from, spill_bytes(from->big.count));
    return true;
}

/* `special` may be NULL. */
static bool add_to_spill(wf_group_states *states, moment *to, wf_big *term,
                         const int64_t *special) {
    spill all;
    load_spill(states, to, &all);
    wf_big_add(&all.big, term);
    for (int kind = 0; special && kind < WF_SPECIAL_KINDS; kind++)
        all.special[kind] += special[kind];
    return store_spill(states, to, &all);
}

/* ---- Moments --------------------------------------------------------------------------------- */

static __int128 value_of(const moment *from) {
    return (__int128)((wf_u128)from->high << 64 | from->low);
}

static void set_moment(moment *to, __int128 value, int two, int five) {
    *to = (moment){(uint64_t)value, (uint64_t)((wf_u128)value >> 64), (int16_t)two, (int16_t)five,
                   to->spill};
}

static wf_u128 magnitude_of(__int128 value) {
    return value < 0 ? -(wf_u128)value : (wf_u128)value;
}

static void moment_to_big(const moment *from, wf_big *big) {
    wf_big_set(big, magnitude_of(value_of(from)), from->two, from->five, value_of(from) < 0);
}

/* Multiplies a nonzero value by 2^twos * 5^fives, if it surely fits: a product has at most the bits
 * of its factors together. */
static bool scale_up(__int128 *value, int twos, int fives) {
    if (fives > WF_FIVES_IN_LIMB) return false;
    const uint64_t power = wf_powers_of_five[fives];
    if (wf_bit_length(magnitude_of(*value)) + wf_bit_length(power) + twos > 127) return false;
    *value = (__int128)((wf_u128)*value * power << twos);
    return true;
}

static __attribute__((noinline)) bool add_unlike_term(wf_group_states *states, moment *to,
                                                      __int128 term, int two, int five) {
    __int128 own = value_of(to), scaled = term;
    if (term == 0) return true;
    const int low_two = two < to->two ? two : to->two, low_five = five < to->five ? five : to->five;
    if (own != 0 && scale_up(&own, to->two - low_two, to->five - low_five) &&
        scale_up(&scaled, two - low_two, five - low_five) &&
        !__builtin_add_overflow(own, scaled, &own)) {
        set_moment(to, own, low_two, low_five);
        return true;
    }
    wf_big big;
    moment_to_big(to, &big);
    set_moment(to, term, two, five);
    return !big.count || add_to_spill(states, to, &big, NULL);
}

static inline bool add_term(wf_group_states *states, moment *to, __int128 term, int two, int five) {
    __int128 sum;
    if (two != to->two || five != to->five || __builtin_add_overflow(value_of(to), term, &sum))
        return add_unlike_term(states, to, term, two, five);
    to->low = (uint64_t)sum;
    to->high = (uint64_t)((wf_u128)sum >> 64);
    return true;
}

/* The sign is applied without a branch, since it is often as good as random. */
static inline __int128 signed_value(wf_u128 magnitude, bool negative) {
    const __int128 sign = -(__int128)negative;
    return ((__int128)magnitude ^ sign) - sign;
}

/* Adds a * b, where either is long or isn't finite. */
static __attribute__((noinline)) bool add_rare_term(wf_group_states *states, moment *to,
                                                    wf_moment m, const wf_element *a,
                                                    const wf_element *b) {
    int64_t counts[WF_SPECIAL_KINDS] = {0};
    wf_big first, second, product;
    const int special = wf_special_of(wf_variables_of(m), a, b);
    if (special != WF_NOT_SPECIAL) counts[special] = 1;
    wf_element_to_big(a, &first); /* of a special value, 0 */
    wf_element_to_big(b, &second);
    if (wf_moment_degree(m) == 2) wf_big_multiply(&product, &first, &second);
    return add_to_spill(states, to, wf_moment_degree(m) == 2 ? &product : &first, counts);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

/* A table's numbers always keep the rules of a wf_number. */
static inline wf_element element_of(const wf_number *number) {
    if (number->kind == WF_NUMBER_INTEGER || number->kind == WF_NUMBER_DECIMAL)
        return (wf_element){.magnitude = (wf_u128)number->high << 64 | number->low,
                            .two = (int16_t)number->exponent,
                            .five = (int16_t)number->exponent,
                            .kind = WF_EXTREME_FINITE,
                            .negative =
                                (int16_t)(number->negative & (number->kind == WF_NUMBER_DECIMAL ||
                                                              number->low || number->high))};
    wf_element other;
    (void)wf_element_of_number(number, 'x', 0, &other);
    return other;
}

static inline bool is_left_out(const wf_state_layout *layout, const wf_element *element) {
    return element->kind == WF_EXTREME_NONE ||
           (element->kind == WF_EXTREME_NAN && layout->skip_nan);
}

/* A magnitude below 2^63 has a product with another that is below 2^126. */
static inline bool is_short(const wf_element *element) {
    return element->kind == WF_EXTREME_FINITE && !(element->magnitude >> 63);
}

/* A quick test for the usual case, in which a finite element plainly loses. */
static inline bool is_beaten(const wf_element *kept, const wf_element *other, int which) {
    if (kept->kind != WF_EXTREME_FINITE || other->kind != WF_EXTREME_FINITE ||
        kept->two != other->two || kept->five != other->five)
        return false;
    /* Magnitudes are below 10^38, and so below 2^127. */
    const __int128 a = signed_value(kept->magnitude, kept->negative),
                   b = signed_value(other->magnitude, other->negative);
    return which == WF_LEAST ? a < b : a > b;
}

/* A query's moments are of x, of its squares, or of its products with y. For the first two, y is x.
 */
static inline bool add_element(const wf_state_layout *layout, wf_group_states *states,
                               group_state *state, const wf_element *x, const wf_element *y) {
    state->count++;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (layout->extreme_at[which] && !is_beaten(extreme_of(layout, state, which), x, which))
            wf_element_merge(extreme_of(layout, state, which), x, which);
    bool done = true;
    for (uint32_t i = 0; i < layout->moment_count; i++) {
        moment *to = &state->moments[i];
        if (!is_short(x) || !is_short(y))
            done &= add_rare_term(states, to, layout->moments[i], x, y);
        else if (layout->moments[i] == WF_MOMENT_X)
            done &= add_term(states, to, signed_value(x->magnitude, x->negative), x->two, x->five);
        else
            done &= add_term(states, to,
                             signed_value((wf_u128)(uint64_t)x->magnitude * (uint64_t)y->magnitude,
                                          x->negative != y->negative),
                             x->two + y->two, x->five + y->five);
    }
    return done;
}

static __attribute__((noinline)) bool add_row(const wf_state_layout *layout,
                                              wf_group_states *states, group_state *state,
                                              const wf_row_values *values, uint32_t row,
                                              uint64_t origin) {
    wf_element x = element_of(&values->x[row]), paired;
    const wf_element *y = &x;
    if (values->y) {
        paired = element_of(&values->y[row]);
        y = &paired;
    }
    x.index = origin + row;
    return is_left_out(layout, &x) || is_left_out(layout, y) ||
           add_element(layout, states, state, &x, y);
}

bool wf_add_to_states(const wf_state_layout *layout, wf_group_states *states,
                      const wf_row_groups *rows, const wf_row_values *values) {
    enum { CACHED_BYTES = 256 << 10, AHEAD = 24 };
    const size_t count = rows->count, bytes = layout->bytes;
    size_t i = 0;
    while (i < count && values->x[rows->rows[i]].kind == WF_NUMBER_MISSING) i++;
    if (i == count) return true; /* so a column of text takes no memory */
    if (!reach(layout, states, rows->group_count)) return false;
    const size_t prefetched = states->count * bytes > CACHED_BYTES ? count : 0;
    for (size_t each = i; each < wf_smaller(i + AHEAD, prefetched); each++)
        wf_prefetch_group_state(layout, states, rows->groups[each]);

    const bool is_sum = layout->header.fields == 1 << WF_MOMENT_X;
    const wf_number *const x = values->x;
    char *const all = states->bytes;
    for (; i < count; i++) {
        if (i + AHEAD < prefetched)
            wf_prefetch_group_state(layout, states, rows->groups[i + AHEAD]);
        const wf_number *each = &x[rows->rows[i]];
        group_state *state = (void *)(all + rows->groups[i] * bytes);
        bool done;
        if (is_sum && !each->high &&
            (each->kind == WF_NUMBER_INTEGER || each->kind == WF_NUMBER_DECIMAL)) {
            state->count++;
            done = add_term(states, state->moments, signed_value(each->low, each->negative),
                            each->exponent, each->exponent);
        } else {
            done = add_row(layout, states, state, values, rows->rows[i], rows->origin);
        }
        if (!done) return false;
    }
    return true;
}

bool wf_merge_group_state(const wf_state_layout *layout, wf_group_states *to, uint32_t group,
                          const wf_group_states *from, uint32_t from_group) {
    if (from_group >= from->count) return true;
    if (!reach(layout, to, group + 1)) return false;
    group_state *total = state_at(layout, to, group), *more = state_at(layout, from, from_group);
    total->count += more->count;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (layout->extreme_at[which])
            wf_element_merge(extreme_of(layout, total, which), extreme_of(layout, more, which),
                             which);
    for (uint32_t i = 0; i < layout->moment_count; i++) {
        const moment *each = &more->moments[i];
        spill rest;
        load_spill(from, each, &rest);
        if (!add_term(to, &total->moments[i], value_of(each), each->two, each->five) ||
            (each->spill && !add_to_spill(to, &total->moments[i], &rest.big, rest.special)))
            return false;
    }
    return true;
}

/* ---- Reading --------------------------------------------------------------------------------- */

void wf_read_group_state(const wf_state_layout *layout, const wf_group_states *states,
                         uint32_t group, wf_state *state) {
    wf_state_start(state, layout->header);
    if (group >= states->count) return;
    group_state *own = state_at(layout, states, group);
    state->count = own->count;
    for (int which = WF_LEAST; which <= WF_GREATEST; which++)
        if (layout->extreme_at[which]) state->extreme[which] = *extreme_of(layout, own, which);
    for (uint32_t i = 0; i < layout->moment_count; i++) {
        const wf_moment m = layout->moments[i];
        moment_to_big(&own->moments[i], &state->moment[m]);
        if (!own->moments[i].spill) continue;
        spill rest;
        load_spill(states, &own->moments[i], &rest);
        wf_big_add(&state->moment[m], &rest.big);
        memcpy(state->special[wf_variables_of(m)], rest.special, sizeof rest.special);
    }
}

void wf_free_group_states(wf_group_states *states) {
    for (size_t i = 0; i < states->spills.size / sizeof(spill *); i++)
        free(*spill_at(states, (uint32_t)i + 1));
    wf_buffer_free(&states->spills);
    free(states->bytes);
}

#include "state/bins.h"

#include "core/integers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a form's sign is its bit 48");

/* A run has 2^9 magnitudes below 2^54 at most, so its sum fits in a signed word. */
enum { SIGN_BIT = 48, RUN_LENGTH = 512, RUN_BITS = 54 };
#define SIGN (UINT64_C(1) << SIGN_BIT)

uint64_t wf_bins_add(wf_bins *bins, const wf_number *x, uint64_t position, uint64_t end) {
    const wf_number *number = x + position;
    for (; number != x + end; number++) {
        const uint64_t form = wf_form_of(number), slot = wf_slot_of(form);
        if (bins->form[slot] != form || number->high) break;
        wf_bin_add(&bins->bin[slot], number->low);
    }
    return (uint64_t)(number - x);
}

/* A *key* is a magnitude, complemented if it is negative: -0 is then below +0. */
typedef struct run {
    uint64_t length;
    int64_t sum, least_key, greatest_key;
    wf_u128 squares;
} run;

/* `form` has the sign bit set. Apart, so that it all stays in registers. */
__attribute__((noinline)) static run read_run(const wf_number *x, uint64_t most, uint64_t form) {
    int64_t sum = 0, least = INT64_MAX, greatest = INT64_MIN;
    wf_u128 squares = 0;
    const wf_number *number = x;
    for (; number != x + most; number++) {
        const uint64_t low = number->low;
        if ((wf_form_of(number) | SIGN) != form || (number->high | low >> RUN_BITS)) break;
        const int64_t sign = -(int64_t)number->negative, key = (int64_t)low ^ sign;
        sum += key - sign;
        squares += (wf_u128)low * low;
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    return (run){(uint64_t)(number - x), sum, least, greatest, squares};
}

/* Among integers, -0 and +0 tie, and the keys don't say which came first. */
static bool may_hide_a_tie(const run *read) {
    return read->least_key == -1 ||
           (read->least_key < 0 && read->greatest_key >= -1 && read->greatest_key <= 0);
}

/* The bin of the key's sign, which then covers it. */
static wf_bin *cover_key(wf_bins *bins, uint64_t form, int64_t key, uint64_t position) {
    wf_bin *bin = wf_bins_find(bins, key < 0 ? form : form ^ SIGN, position);
    if (bin) wf_bin_cover(bin, (uint64_t)(key < 0 ? ~key : key));
    return bin;
}

uint64_t wf_bins_add_run(wf_bins *bins, const wf_number *x, uint64_t position, uint64_t end) {
    const uint64_t first = wf_form_of(&x[position]), form = first | SIGN;
    if (bins->form[wf_slot_of(first)] != first) return position;
    const run read = read_run(x + position, wf_smaller(end - position, RUN_LENGTH), form);
    if (!read.length || (x[position].kind == WF_NUMBER_INTEGER && may_hide_a_tie(&read)))
        return position;
    wf_bin *lower = cover_key(bins, form, read.least_key, position);
    wf_bin *upper = cover_key(bins, form, read.greatest_key, position);
    if (!lower || !upper) return position;
    (read.sum < 0 ? lower : upper)->sum += wf_magnitude(read.sum);
    wf_bin_add_product(upper, read.squares);
    return position + read.length;
}

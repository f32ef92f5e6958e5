/* Rows of totals and balances, which would count the other rows twice. */
#ifndef WF_IO_CSV_TOTALS_H
#define WF_IO_CSV_TOTALS_H

#include "io/csv/syntax.h"
#include "warpfold.h"

/* Call this before anything else here, on any thread. */
void wf_prepare_total_labels(void);

/* Whether a short cell starts or ends with a word such as "Total" or "Saldo". */
typedef enum wf_label_kind { WF_NO_LABEL, WF_BARE_LABEL, WF_LABEL_IN_PHRASE } wf_label_kind;
wf_label_kind wf_total_label_kind(wf_cell cell);

static inline bool wf_is_total_label(wf_cell cell) {
    return wf_total_label_kind(cell) != WF_NO_LABEL;
}

/* pandas calls its row of totals "All", and SAP marks one with asterisks. These mean that only in a
 * row's first cell. */
bool wf_is_leading_label(wf_cell cell);

enum { WF_LABEL_KEY_BYTES = 3 /* the shortest label */, WF_LABEL_FILTER_BITS = 13 };
enum { WF_STARTS_LABEL = 1, WF_ENDS_LABEL = 2 };

/* By the hash of a key: whether some label starts or ends with it. */
extern unsigned char wf_label_filter[1 << WF_LABEL_FILTER_BITS];

static inline uint32_t wf_hash_label_key(const char *at) {
    const unsigned char *bytes = (const unsigned char *)at;
    const uint32_t key = (bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16) | 0x202020;
    return key * UINT32_C(0x9e3779b1) >> (32 - WF_LABEL_FILTER_BITS);
}

static inline bool wf_is_in_word(char byte) {
    return wf_is_letter(byte) || wf_is_digit(byte) || (byte & 0x80) || byte == '_';
}

/* Every cell is tested, so this is inline. It is true of every label, and of few other cells. */
static inline bool wf_may_be_total_label(const char *start, const char *end) {
    if (*start == '*') return true;
    start += *start == '-';
    if (end - start < WF_LABEL_KEY_BYTES || (wf_is_digit(*start) && wf_is_digit(end[-1])))
        return false;
    return (wf_label_filter[wf_hash_label_key(start)] & WF_STARTS_LABEL) |
           (wf_label_filter[wf_hash_label_key(end - WF_LABEL_KEY_BYTES)] & WF_ENDS_LABEL) |
           !wf_is_in_word(*start) | !wf_is_in_word(end[-1]);
}

/* Whether a host accumulator with these operations holds the sum of its numbers. */
bool wf_keeps_exact_sum(const wf_accumulator *accumulator);
/* Whether `total` is exactly that sum. */
bool wf_equals_sum(const wf_number *total, const wf_accumulator *accumulator);

#endif

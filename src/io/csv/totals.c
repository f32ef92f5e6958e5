#include "io/csv/totals.h"

#include <pthread.h>
#include <string.h>

#include "api/accumulator.h"
#include "core/ops.h"
#include "io/csv/cell.h"

enum { LONGEST_CELL = 64 };

/* ASCII letters match in either case. */
/* clang-format off */
static const char *const labels[] = {
    "total", "totals", "subtotal", "subtotals", "grandtotal", "grand total", "sub total",
    "sum of", "balance",
    "opening balance", "closing balance", "beginning balance", "starting balance", "ending balance",
    "previous balance", "opening bal", "closing bal", "net income", "net profit", "gross profit",
    "brought forward", "carried forward",
    /* German, Dutch and the Nordic languages */
    "summe", "gesamt", "insgesamt", "gesamtsumme", "zwischensumme", "endsumme", "gesamtbetrag",
    "ergebnis", "gesamtergebnis", "saldo", "anfangssaldo", "endsaldo", "schlusssaldo", "kontostand",
    "anfangsbestand", "endbestand",
    "alter kontostand", "neuer kontostand", "totaal", "subtotaal", "eindtotaal", "beginsaldo",
    "eindsaldo", "totalt", "summa", "delsumma", "totalsumma", "yhteensä",
    "YHTEENSÄ", "yhteens\xe4",
    /* Romance languages */
    "totaux", "solde", "ancien solde", "nouveau solde", "totale", "totali", "subtotale", "totales",
    "totais",
    /* Polish, Czech, Hungarian, Turkish, Indonesian and Russian */
    "razem", "ogółem", "OGÓŁEM", "celkem", "összesen", "Összesen", "toplam", "bakiye", "jumlah",
    "итого", "Итого", "ИТОГО", "итог", "Итог", "всего", "Всего", "ВСЕГО", "остаток", "Остаток",
    /* Japanese, Chinese and Korean */
    "合計", "合　計", "小計", "小　計", "総計", "總計", "合 計", "总 计", "繰越",
    "残高", "合计", "小计", "总计", "余额", "餘額",
    "합계", "소계", "총계", "잔액",
    /* The commonest again, in Windows-1250 and 1251, Shift JIS, GBK, Big5 and EUC-KR */
    "\xc8\xf2\xee\xe3\xee", "\xc2\xf1\xe5\xe3\xee", "\x8d\x87\x8c\x76", "\x8f\xac\x8c\x76",
    "\xc8\xd2\xce\xc3\xce", "\x91\x8d\x8c\x76", "\xba\xcf\xbc\xc6", "\xc7\xd5\xb0\xe8",
    "\xd6sszesen", "\xe8\xf2\xee\xe3", "\x8e\x63\x8d\x82", "\xd7\xdc\xbc\xc6", "\xc1\x60\xad\x70",
    "\xa6\x58\xad\x70", NULL};
/* clang-format on */

/* Beside other words these mean other things, as in "dim sum". */
static const char *const lone_labels[] = {"sum",   "suma",  "soma", "somme",
                                          "somma", "i alt", "計",   NULL};

unsigned char wf_label_filter[1 << WF_LABEL_FILTER_BITS];

enum { LABEL_COUNT = sizeof labels / sizeof *labels - 1 };

/* The hashes of each label's first and last bytes, which rule most out without a comparison. */
static struct { uint16_t first, last, length; } keys[LABEL_COUNT];

static void fill_filter(void) {
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        keys[i].length = (uint16_t)strlen(labels[i]);
        keys[i].first = (uint16_t)wf_hash_label_key(labels[i]);
        keys[i].last = (uint16_t)wf_hash_label_key(labels[i] + keys[i].length - WF_LABEL_KEY_BYTES);
        wf_label_filter[keys[i].first] |= WF_STARTS_LABEL;
        wf_label_filter[keys[i].last] |= WF_ENDS_LABEL;
    }
    for (const char *const *each = lone_labels; *each; each++)
        wf_label_filter[wf_hash_label_key(*each)] |= WF_STARTS_LABEL;
    wf_label_filter[wf_hash_label_key("All")] |= WF_STARTS_LABEL;
}

void wf_prepare_total_labels(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, fill_filter);
}

static bool spells(const char *at, const char *label) {
    while (*label && wf_to_lower(*at) == wf_to_lower(*label)) at++, label++;
    return !*label;
}

/* `beside` is the byte next to the label. Chinese and Japanese put no spaces between words. */
static bool stands_apart(const char *label, char beside) {
    return !wf_is_in_word(beside) || (unsigned char)*label >= 0xe3 || beside == '\xc2';
}

static wf_label_kind match_labels(const char *start, const char *end) {
    const size_t size = (size_t)(end - start);
    const uint32_t first = wf_hash_label_key(start),
                   last = wf_hash_label_key(end - WF_LABEL_KEY_BYTES);
    for (const char *const *each = lone_labels; *each; each++)
        if (size == strlen(*each) && spells(start, *each)) return WF_BARE_LABEL;
    /* German joins its words, as in Monatssumme and Tagessaldo. */
    bool is_in_phrase = size > 5 && (spells(end - 5, "summe") || spells(end - 5, "saldo"));
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        const size_t length = keys[i].length;
        if ((keys[i].first != first && keys[i].last != last) || length > size) continue;
        if (length == size) {
            if (spells(start, labels[i])) return WF_BARE_LABEL;
            continue;
        }
        is_in_phrase |= spells(start, labels[i]) && stands_apart(labels[i], start[length]);
        is_in_phrase |=
            spells(end - length, labels[i]) && stands_apart(labels[i], start[size - length - 1]);
    }
    return is_in_phrase ? WF_LABEL_IN_PHRASE : WF_NO_LABEL;
}

static wf_label_kind kind_of(const char *start, const char *end) {
    while (start < end && !wf_is_in_word(*start)) start++;
    while (start < end && !wf_is_in_word(end[-1])) end--;
    return end - start >= WF_LABEL_KEY_BYTES && end - start <= LONGEST_CELL &&
                   wf_may_be_total_label(start, end)
               ? match_labels(start, end)
               : WF_NO_LABEL;
}

wf_label_kind wf_total_label_kind(wf_cell cell) {
    const char *end = cell.text + cell.size;
    /* A remark may follow the label, as in "Sum (EUR)". */
    const char *remark = cell.size && end[-1] == ')' ? memrchr(cell.text, '(', cell.size) : NULL;
    const wf_label_kind kind = remark ? kind_of(cell.text, remark) : WF_NO_LABEL;
    return kind ? kind : kind_of(cell.text, end);
}

bool wf_is_leading_label(wf_cell cell) {
    cell = wf_trim(cell);
    size_t stars = 0;
    while (stars < cell.size && cell.text[stars] == '*') stars++;
    return (stars && stars == cell.size) || (cell.size == 3 && memcmp(cell.text, "All", 3) == 0);
}

bool wf_keeps_exact_sum(const wf_accumulator *accumulator) {
    return wf_parts_for(wf_accumulator_operations(accumulator)) & WF_PART_SUM;
}

bool wf_equals_sum(const wf_number *total, const wf_accumulator *accumulator) {
    return wf_accumulator_sum_equals(accumulator, total);
}

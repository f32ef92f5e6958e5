/* The words that the CSV reader knows: currencies, units of measure, and the labels of totals in
 * the common languages. */
#include "io/csv/cell.h"
#include "os/threads.h"

/* ---- Currencies and units -------------------------------------------------------------------- */

/* Each list has a space before and after every item. A lone byte above 127 is Windows-1252's form,
 * and a backslash is the yen or won sign of a Japanese or Korean code page. */
static const char signs[] =
    " $ € £ ¥ ₹ ₩ ₽ ₺ ₪ ₫ ₴ ₦ ₱ ฿ ₿ ¢ \\ 円 元 원 руб руб. "
    "грн "
    "лв ";
static const char codes[] =
    " USD EUR GBP JPY CNY RMB CHF CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON BGN TRY RUB UAH INR"
    " KRW HKD SGD TWD THB IDR MYR PHP VND BRL MXN ARS CLP COP ZAR NGN EGP ILS AED SAR BTC"
    " US$ R$ A$ AU$ C$ CA$ NZ$ HK$ S$ NT$ MX$ CN¥ JP¥ Fr. Rs Rs. Rp RM Ft Kč kr kr. zł ";
static const char percents[] = " % ‰ \x89 ";

/* Those that take a prefix, as in km and hPa, and those that don't. */
static const char prefixes[] = " T G M k K h da d c m u µ μ \xb5 n p ";
static const char metric[] =
    " m g s A K mol Hz N Pa J W Wh V VA var Ah Ω ohm S F T L l t B iB b bit"
    " bps bar eV cal Bq Gy Sv lm lx M ";
static const char others[] =
    " ° °C °F ℃ \xb0 \260C \260F º ºC C deg degC degF degree degrees Celsius Kelvin rad sec secs"
    " second seconds min mins minute minutes h hr hrs hour hours d day days yr yrs year years meter"
    " meters metre metres in inch ft yd mi mile miles mph kph kn kt knots ha acre acres lb lbs oz"
    " gal sq fl psi atm mb mmHg inHg hp rpm bpm fps dB dBm ppm ppb ppt psu PSU NTU px pt pcs byte"
    " bytes percent pct count CR DR Cr Dr ";

/* "12 Jan" is a date, and "5 pm" a time. */
static const char calendar[] =
    " jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july"
    " august september october november december mai okt dez am pm ";

enum { LONGEST_ITEM = 15, LONGEST_CURRENCY = 7, RECENT_UNITS = 32 };

static bool is_listed(const char *list, const char *at, size_t size) {
    char item[LONGEST_ITEM + 2] = " ";
    if (size == 0 || size > LONGEST_ITEM || memchr(at, ' ', size)) return false;
    memcpy(item + 1, at, size);
    item[size + 1] = ' ';
    return memmem(list, strlen(list), item, size + 2);
}

static bool is_letter(char byte) {
    return wf_is_letter(byte) || (byte & 0x80);
}

static bool set_unit(wf_unit *unit, wf_unit_kind kind, const char *at, size_t size) {
    *unit = (wf_unit){.kind = (uint8_t)kind};
    memcpy(unit->text, at, size);
    return true;
}

static bool read_currency(const char *at, size_t size, wf_unit *unit) {
    const char *sign = size != 1       ? NULL
                       : *at == '$'    ? "$"
                       : *at == '\x80' ? "€"
                       : *at == '\xa3' ? "£"
                       : *at == '\xa5' ? "¥"
                                       : NULL;
    if (sign) return set_unit(unit, WF_UNIT_CURRENCY, sign, strlen(sign));
    const bool is_code = size > 1 && *at >= 'A' && *at <= 'z';
    return size <= LONGEST_CURRENCY && is_listed(is_code ? codes : signs, at, size) &&
           set_unit(unit, WF_UNIT_CURRENCY, at, size);
}

size_t wf_take_currency(const char *at, const char *end, wf_unit *unit) {
    size_t size = 0;
    while (at + size < end && size < LONGEST_CURRENCY &&
           (is_letter(at[size]) || at[size] == '$' || at[size] == '\\'))
        size++;
    if (size && at + size < end && at[size] == '.' && read_currency(at, size + 1, unit))
        return size + 1;
    if (size == 0 || read_currency(at, size, unit)) return size;
    /* What follows a sign has been taken for letters: a no-break space, a minus, or the m of £m. */
    while (--size)
        if ((((at[size] | at[size - 1]) & 0x80) || at[size - 1] == '$') &&
            read_currency(at, size, unit))
            break;
    return size;
}

static bool is_known_symbol(const char *at, size_t size) {
    if (is_listed(metric, at, size) || is_listed(others, at, size)) return true;
    for (size_t lead = 1; lead <= 2 && lead < size; lead++)
        if (is_listed(metric, at + lead, size - lead) && is_listed(prefixes, at, lead)) return true;
    return false;
}

/* The length of the ² or ³ that starts the text, or 0. */
static size_t match_power(const char *at, const char *end) {
    const size_t lead = end - at > 1 && *at == '\xc2';
    return at[lead] == '\xb2' || at[lead] == '\xb3' ? lead + 1 : 0;
}

/* Whether the text is known symbols with their powers, as in kg, m/s², W m-2 and kg*m^2. */
static bool is_measure(const char *at, const char *end) {
    while (at < end) {
        const char *symbol = at;
        while (at < end && is_letter(*at) && !match_power(at, end)) at++;
        if (!is_known_symbol(symbol, (size_t)(at - symbol))) return false;
        if (at == end) return true;
        const char *digit = at + (*at == '^');
        digit += digit < end && *digit == '-';
        const bool takes_power = *at == '^' || strchr("mst", at[-1]) || digit > at;
        at = takes_power && digit < end && wf_is_digit(*digit) ? digit + 1
                                                               : at + match_power(at, end);
        if (at == end) return true;
        if (!*at || !strchr("/*._ ", *at++)) return false;
    }
    return false;
}

static bool is_in_calendar(const char *at, size_t size) {
    char lower[LONGEST_ITEM];
    for (size_t i = 0; i < size; i++) lower[i] = (char)(at[i] | 0x20);
    return is_listed(calendar, lower, size);
}

/* A fraction or a power, as in 5½ and 5², is part of the value. */
static bool starts_with_figure(const char *at, const char *end) {
    const unsigned char first = (unsigned char)at[end - at > 1 && *at == '\xc2'];
    const bool is_latin =
        first == 0xb2 || first == 0xb3 || first == 0xb9 || (first >= 0xbc && first <= 0xbe);
    return is_latin || (end - at > 2 && *at == '\xe2' && (at[1] == '\x85' || at[1] == '\x81'));
}

static bool is_word(const char *start, const char *end) {
    /* "1e" is half an exponent. */
    if (!is_letter(*start) || starts_with_figure(start, end) ||
        (end - start == 1 && (*start | 0x20) == 'e'))
        return false;
    for (const char *at = start; at < end; at++)
        if (!is_letter(*at) && *at != '/' && !(*at == '.' && at + 1 == end)) return false;
    return true;
}

static bool look_up(const char *at, const char *end, wf_unit *unit) {
    const size_t size = (size_t)(end - at);
    if (is_listed(percents, at, size)) return set_unit(unit, WF_UNIT_PERCENT, at, size);
    if (read_currency(at, size, unit)) return true;
    if (size > 1 && is_in_calendar(at, size - (end[-1] == '.'))) return false;
    if (is_measure(at, end)) return set_unit(unit, WF_UNIT_MEASURE, at, size);
    return is_word(at, end) && set_unit(unit, WF_UNIT_WORD, at, size);
}

bool wf_read_unit(const char *at, const char *end, wf_unit *unit) {
    /* A column repeats its unit, and searching the lists takes far longer than reading a number. */
    static _Thread_local wf_unit recent[RECENT_UNITS];
    const size_t size = (size_t)(end - at);
    if (size == 0 || size > sizeof unit->text - 1 || memchr(at, 0, size)) return false;
    wf_unit *known =
        &recent[((unsigned char)*at + 7 * (unsigned char)end[-1] + size) % RECENT_UNITS];
    if (known->text[size] || memcmp(known->text, at, size) != 0) {
        if (!look_up(at, end, unit)) return false;
        *known = *unit;
    }
    *unit = *known;
    return true;
}

bool wf_is_surely_measure(const wf_unit *unit) {
    if (unit->kind != WF_UNIT_MEASURE) return false;
    const bool is_spelled_out = strspn(unit->text, "abcdefghijklmnopqrstuvwxyz") > 3;
    return unit->text[1] ? !is_spelled_out : strchr("gmslh", unit->text[0]) != NULL;
}

/* Whether the text is a currency with a scale, as in $000 and EUR m. */
static bool is_scaled_currency(const char *at, const char *end) {
    wf_unit unit;
    const size_t sign = wf_take_currency(at, end, &unit);
    at += sign;
    at += at < end && (*at == ' ' || *at == '\'');
    return is_listed(sign ? " 000 000s k m M mn bn " : " 000s ", at, (size_t)(end - at));
}

/* Whether the text is a name in brackets. Any digit must be a power, as in [m2], and not a value,
 * as in (<0.5). */
static bool is_bracketed_name(const char *at, const char *end) {
    if (end - at < 3 || !((*at == '[' && end[-1] == ']') || (*at == '(' && end[-1] == ')')))
        return false;
    const char *digit = at;
    while (digit < end && !wf_is_digit(*digit)) digit++;
    return digit == end || is_scaled_currency(at + 1, end - 1) || is_measure(at + 1, end - 1);
}

bool wf_names_unit(wf_cell cell) {
    const char *at = cell.text, *end = at + cell.size;
    if (is_bracketed_name(at, end) || is_scaled_currency(at, end)) return true;
    /* As in EUR/kWh and degrees_north. */
    const char *joint = at;
    while (joint < end && *joint != '/' && *joint != '_') joint++;
    wf_unit unit;
    return (wf_read_unit(at, end, &unit) && unit.kind != WF_UNIT_WORD) ||
           (wf_read_unit(at, joint, &unit) && unit.kind != WF_UNIT_WORD && joint - at > 2);
}

/* ---- Labels of totals ------------------------------------------------------------------------ */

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
    static wf_once once = WF_ONCE_INIT;
    wf_call_once(&once, fill_filter);
}

static bool spells(const char *at, const char *label) {
    while (*label && wf_to_lower(*at) == wf_to_lower(*label)) at++, label++;
    return !*label;
}

/* Whether a label is a word of its own, given the byte `beside` it. Chinese and Japanese put no
 * spaces between words. */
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

#include "map/expression.h"

#include <math.h>
#include <string.h>

#include "cpu/kernels/kernels.h"
#include "runtime/runtime.h"

/* clang-format off */
enum {
    ADD, SUBTRACT, MULTIPLY, DIVIDE, LESS, AT_MOST, MORE, AT_LEAST, EQUAL, UNEQUAL,
    MINUS, ABS, SQRT, MIN, MAX, WHERE,
    X, Y, P0, P1, P15, FIRST_LITERAL
};

static const struct {
    const char *text;
    int operands, level; /* a higher level binds more tightly */
    float f32;
    double f64;
} forms[] = {
#define LEAF(name) {.text = (name), .level = 6}
#define INFIX(symbol, binding) {.text = (symbol), .operands = 2, .level = (binding)}
#define CALL(name, arguments) {.text = (name), .operands = (arguments), .level = 6}
#define LITERAL(digits) {#digits, 0, 6, digits##F, digits}
    INFIX(" + ", 3), INFIX("-", 3), INFIX("*", 4), INFIX(" / ", 4),
    INFIX("<", 2), INFIX(" <= ", 2), INFIX(" > ", 2), INFIX(">=", 2), INFIX("==", 1), INFIX("!=", 1),
    {.text = "-", .operands = 1, .level = 5},
    CALL("abs", 1), CALL("sqrt", 1), CALL("min", 2), CALL("max", 2), CALL("where", 3),
    LEAF("x"), LEAF("y"), LEAF("p0"), LEAF("p1"), LEAF("p15"),
    LITERAL(0.), LITERAL(1.0), LITERAL(2e0), LITERAL(.1), LITERAL(3.), LITERAL(1e-40),
    LITERAL(1.00000005960464477540)};
/* clang-format on */

static term *grow(expression *made, wf_random *random, int operations) {
    term *root = &made->terms[made->count++];
    /* Half of the leaves are arrays, and half of the operations keep their operands' detail. */
    const bool is_common = wf_random_below(random, 2);
    root->form = operations ? wf_random_between(random, ADD, is_common ? DIVIDE : WHERE)
                            : wf_random_between(random, X, is_common ? Y : COUNT_OF(forms) - 1);
    for (int i = forms[root->form].operands, left = operations - 1; i-- > 0;) {
        const int share = i ? wf_random_between(random, 0, left) : left;
        root->operand[i] = grow(made, random, share);
        left -= share;
    }
    return root;
}

static char *spell(char *to, const term *root, int least_level) {
    const int level = forms[root->form].level, operands = forms[root->form].operands;
    if (level < least_level) return stpcpy(spell(stpcpy(to, "("), root, 0), ")");
    if (root->form < MINUS) to = spell(to, root->operand[0], level);
    to = stpcpy(to, forms[root->form].text);
    if (root->form < MINUS) return spell(to, root->operand[1], level + 1);
    if (root->form == MINUS) return spell(to, root->operand[0], level);
    for (int i = 0; i < operands; i++) to = spell(stpcpy(to, i ? ", " : "("), root->operand[i], 0);
    return stpcpy(to, operands ? ")" : "");
}

void random_expression(expression *made, wf_random *random, int operations) {
    assert_in_range(operations, 0, 100);
    made->count = 0;
    spell(made->text, grow(made, random, operations), 0);
}

static double extreme(double a, double b, bool wants_least) {
    if (isnan(a) || isnan(b)) return NAN;
    const bool is_below = a == b ? signbit(a) != 0 : a < b;
    return is_below == wants_least ? a : b;
}

static double operate(int form, double a, double b, double c) {
    switch (form) {
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case LESS: return a < b;
    case AT_MOST: return a <= b;
    case MORE: return a > b;
    case AT_LEAST: return a >= b;
    case EQUAL: return a == b;
    case UNEQUAL: return a != b;
    case MINUS: return -a;
    case ABS: return fabs(a);
    case SQRT: return sqrt(a);
    case MIN:
    case MAX: return extreme(a, b, form == MIN);
    default: return a != 0 ? b : c;
    }
}

/* A double has more than twice a float's precision and two bits, so rounding its result to a float
 * gives what the float operation would. */
static double value_of(const term *root, const double *named, bool is_single) {
    const int form = root->form;
    if (form >= FIRST_LITERAL) return is_single ? forms[form].f32 : forms[form].f64;
    double values[3] = {0};
    for (int i = 0; i < forms[form].operands; i++)
        values[i] = value_of(root->operand[i], named, is_single);
    const double value =
        form >= X ? named[form - X] : operate(form, values[0], values[1], values[2]);
    return is_single ? (float)value : value;
}

double element_value(const void *data, size_t index, wf_type type) {
    const oracle_element parts =
        oracle_decode((const char *)data + index * wf_type_size(type), type);
    if (parts.is_nan) return NAN;
    const double size =
        parts.is_infinite ? INFINITY : ldexp((double)parts.magnitude, parts.exponent);
    return parts.negative ? -size : size;
}

static bool is_short_float(wf_type type) {
    return oracle_type_kind(type) == WF_TYPE_FLOATING && type != WF_F64;
}

wf_type map_type_of(const inputs *given) {
    return is_short_float(given->x_type) && is_short_float(given->y_type) ? WF_F32 : WF_F64;
}

void evaluate(const expression *map, const inputs *given, void *values) {
    const wf_type type = map_type_of(given);
    for (size_t i = 0; i < given->count; i++) {
        const double named[] = {element_value(given->x, i, given->x_type),
                                element_value(given->y, i, given->y_type), given->scalars[0],
                                given->scalars[1], given->scalars[15]};
        wf_sample_store(values, i, type, value_of(map->terms, named, type == WF_F32));
    }
}

void fill_awkwardly(void *data, size_t count, wf_type type, wf_random *random) {
    static const double specials[] = {0,
                                      0,
                                      1,
                                      2,
                                      INFINITY,
                                      NAN,
                                      0x1p-24,
                                      0x1p-126,
                                      0x1p-149,
                                      0x1p-1074,
                                      65504,
                                      0x1.fffffep127,
                                      0x1.fffffffffffffp1023};
    wf_sample_fill(data, count, type, WF_SAMPLE_NORMAL, wf_random_bits(random));
    for (size_t i = 0; i < count; i++) {
        const uint64_t choice = wf_random_below(random, 8);
        const double special = specials[wf_random_below(random, COUNT_OF(specials))];
        if (choice == 0) wf_sample_store_bits(data, i, type, wf_random_bits(random));
        if (choice == 1 || choice == 2)
            wf_sample_store(data, i, type, choice == 1 ? special : -special);
    }
}

void random_scalars(double *scalars, wf_type map_type, wf_random *random) {
    double values[WF_MAX_SCALARS];
    fill_awkwardly(values, WF_MAX_SCALARS, map_type, random);
    for (int i = 0; i < WF_MAX_SCALARS; i++) scalars[i] = element_value(values, i, map_type);
}

void check_values(const char *text, const inputs *given, const void *got, const void *wanted) {
    const wf_type type = map_type_of(given);
    for (size_t i = 0; i < given->count; i++) {
        const double a = element_value(got, i, type), b = element_value(wanted, i, type);
        if (isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b)) continue;
        fail_msg(
            "%.300s is %a, not %a, at element %zu of %zu, where x is the %s %a and y the %s %a",
            text, a, b, i, given->count, wf_type_name(given->x_type),
            element_value(given->x, i, given->x_type), wf_type_name(given->y_type),
            element_value(given->y, i, given->y_type));
    }
}

void run_on_cpu(const char *text, const inputs *given, void *values) {
    wf_map *map = NULL;
    wf_tier tier;
    assert_ok(wf_map_create(text, &map));
    assert_ok(wf_tier_current(&tier));
    wf_task task = {.operand = {{given->x, given->x_type}, {given->y, given->y_type}},
                    .map = map,
                    .map_type = map_type_of(given)};
    memcpy(task.scalars, given->scalars, sizeof task.scalars);
    const void *y = wf_map_uses_y(map) ? given->y : NULL;
    wf_cpu_kernels_for(tier, task.map_type)->map(&task, given->x, y, given->count, values);
    wf_map_destroy(map);
}

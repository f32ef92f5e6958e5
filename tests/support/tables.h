/* Loops over the library's tables, so that a test covers a new operation or type with no edit:
 *
 *     for (wf_op op = 1; op < WF_OP_END; op++)
 *     for (wf_type type = 0; (type = wf_next_element_type(type));)
 *     for (wf_type type = 0; (type = next_floating_type(type));)
 *
 * What to expect of each row comes from the oracle (truth.h and oracle.h), and not from the row. */
#ifndef WF_TESTS_SUPPORT_TABLES_H
#define WF_TESTS_SUPPORT_TABLES_H

#include "core/ops.h"
#include "support/truth.h"

/* Each gives the first such type after `type`, or 0 after the last. 0 gives the first. */

static inline wf_type next_floating_type(wf_type type) {
    while ((type = wf_next_element_type(type)))
        if (oracle_type_kind(type) == WF_TYPE_FLOATING) break;
    return type;
}

/* Of elements, so not the 128-bit and 256-bit ones. */
static inline wf_type next_integer_type(wf_type type) {
    while ((type = wf_next_element_type(type)))
        if (oracle_type_kind(type) != WF_TYPE_FLOATING) break;
    return type;
}

static inline wf_type next_result_type(wf_type type) {
    while (++type < WF_TYPE_END)
        if (oracle_type_kind(type) != WF_TYPE_BOOLEAN) return type;
    return WF_NO_TYPE;
}

/* The types that `next` gives, in turn, for any number: a trial's, or a random one. */
static inline wf_type some_type(wf_type (*next)(wf_type), uint64_t number) {
    wf_type types[WF_TYPE_END] = {next(0)};
    uint64_t count = 1;
    while ((types[count] = next(types[count - 1]))) count++;
    return types[number % count];
}

static inline wf_type some_element_type(uint64_t number) {
    return some_type(wf_next_element_type, number);
}

/* Every operation of one operand: WF_KEEP_STATS, and those that came after it was fixed. */
static inline uint32_t keep_unary(void) {
    uint32_t set = 0;
    for (wf_op op = 1; op < WF_OP_END; op++)
        if (!takes_y(op)) set |= WF_KEEP(op);
    return set;
}

#endif

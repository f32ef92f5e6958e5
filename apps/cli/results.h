/* The rounded results of a command: for each of its operations, a value for each output. */
#ifndef WF_CLI_RESULTS_H
#define WF_CLI_RESULTS_H

#include "io/box.h"
#include "options.h"
#include "value.h"

#define INDEX_OPERATIONS (WF_KEEP(WF_ARGMIN) | WF_KEEP(WF_ARGMAX))
/* Those whose result is an integer if the elements are, and else has finitely many digits. */
#define SPELLABLE_OPERATIONS                                                                       \
    (WF_KEEP(WF_SUM) | WF_KEEP(WF_SUMSQ) | WF_KEEP(WF_DOT) | WF_KEEP(WF_MIN) | WF_KEEP(WF_MAX))
#define EXTREME_OPERATIONS (WF_KEEP(WF_MIN) | WF_KEEP(WF_MAX) | INDEX_OPERATIONS)

/* In place of a type, for values that are kept as text: under --as decimal, and an integer that 256
 * bits don't hold, as a table can give. Each has the room of a WF_I256, and starts with its place
 * in `texts`. */
enum { SPELLED_OUT = UINT8_MAX };

/* Starts as {0}. It is small, since an archive may have half a million. */
typedef struct results {
    const settings *chosen;
    uint64_t count, *shape;       /* of the outputs */
    char *values;                 /* those of each operation in turn, row-major */
    wf_buffer *texts;             /* or NULL */
    uint8_t types[WF_ARGMAX + 1]; /* 0 for an operation that wasn't asked for */
    uint8_t rank;
} results;

/* Data of mixed kinds is of the earliest. */
typedef enum data_kind { FLOATING_DATA, SIGNED_DATA, UNSIGNED_DATA } data_kind;

/* What the command's accumulators keep. */
static inline uint32_t kept_operations(const settings *chosen) {
    return chosen->operation ? WF_KEEP(chosen->operation) : WF_KEEP_STATS;
}

/* Makes room for the outputs of a whole box. Integers start at 64 bits. */
outcome start_results(results *found, const settings *chosen, uint32_t operations,
                      const wf_box *outputs, data_kind kind);
/* From WF_I64 to WF_I128, WF_I256 and then SPELLED_OUT, which alone loses the values so far. Any
 * operation's values may move. */
outcome widen_results(results *found, wf_op operation);
/* The size of one value. */
size_t size_of_result(wf_type type);
/* Keeps the text of a value that is spelled out, and sets the value. */
outcome keep_text(results *found, const char *text, char *place);
outcome lack_memory_for(const results *found);
void free_results(results *found);

/* Only its rank, shape and count are set. */
wf_array_info outputs_of(const results *found);
char *values_of(const results *found, wf_op operation);
/* One that doesn't exist has the type 0. */
value result_at(const results *found, wf_op operation, uint64_t output);

#endif

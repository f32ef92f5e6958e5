/* The files of one reduction: its data, and the second operand and mask that are read beside it. */
#ifndef WF_CLI_INPUTS_H
#define WF_CLI_INPUTS_H

#include "core/buffer.h"
#include "data_file.h"
#include "io/mask.h"
#include "io/tiles.h"
#include "io/walk.h"

/* The caller sets the fields down to `reading`, and leaves the rest zero. */
typedef struct inputs {
    const operand *parts; /* joined along axis 0 */
    uint32_t part_count;
    operand y, mask; /* either may be absent; `y` goes with a single part */
    const wf_markers *markers;
    wf_reader_options reading;

    wf_join join;
    wf_reader *mask_reader;
    bool has_floats, has_signed; /* in the data or `y`; booleans count as signed, as in NumPy */
    uint32_t walked;             /* the part that `walk` is over */
    wf_walk *walk;
    wf_tiles *tiles;
    wf_buffer mask_room, marked_room;
    uint64_t missing; /* the elements so far that a marker matched */
} inputs;

/* What messages call an input of a part. */
label label_at(const inputs *files, uint32_t part, uint32_t input);

/* Checks that their shapes fit together. Close them even after a failure. */
outcome open_inputs(inputs *files);
/* Blocks then come from one part, in its own coordinates. Earlier parts are closed. */
outcome walk_part(inputs *files, uint32_t part, wf_need need);
/* Blocks then come from the whole join. */
outcome walk_tiles(inputs *files, wf_bands bands, uint32_t axis);
/* As wf_walk_next. A mask comes in a type that the library takes, and leaves out missing elements.
 */
outcome next_block(inputs *files, wf_block *block);
void close_inputs(inputs *files);

/* Of a block's views, these give the second operand and the mask, or NULL. */
static inline const wf_array *y_of(const inputs *files, const wf_array *views) {
    return files->y.file ? views + 1 : NULL;
}

static inline const wf_array *mask_of(const inputs *files, const wf_array *views) {
    return files->mask.file || files->markers->count ? views + (files->y.file ? 2 : 1) : NULL;
}

#endif

/* Opens the arrays of one reduction, checks that their shapes fit together, and gives their blocks
 * with a mask that the library can take. */
#include <stdlib.h>

#include "query/engine.h"

static uint32_t operand_count(const wf_inputs *inputs) {
    return inputs->y.file ? 2 : 1;
}

static wf_column_ref column_at(const wf_inputs *inputs, uint32_t part, uint32_t input) {
    if (input == 0) return inputs->parts[part];
    return input == 1 && inputs->y.file ? inputs->y : inputs->mask;
}

static wf_label label_at(const wf_inputs *inputs, uint32_t part, uint32_t input) {
    return wf_label_of(column_at(inputs, part, input));
}

/* ---- Shapes ---------------------------------------------------------------------------------- */

static bool check_same_shapes(const wf_inputs *inputs) {
    const wf_array_info *first = wf_part_info(inputs->join.parts, 0);
    for (uint32_t i = 1; i < inputs->join.input_count; i++) {
        const wf_array_info *other = wf_part_info(inputs->join.parts, i);
        if (!wf_shapes_agree(first, other))
            return wf_refuse(inputs->job->error, "the shapes differ: %s has %s, but %s has %s",
                             label_at(inputs, 0, 0).text, wf_format_shape(first).text,
                             label_at(inputs, 0, i).text, wf_format_shape(other).text);
    }
    return true;
}

static bool append_part(wf_inputs *inputs, uint32_t number) {
    wf_array_info *whole = &inputs->join.whole;
    wf_part *part = &inputs->join.parts[number];
    const wf_array_info *info = wf_part_info(part, 0);
    if (whole->rank == 0 || info->rank != whole->rank ||
        memcmp(info->shape + 1, whole->shape + 1, (whole->rank - 1) * sizeof *info->shape) != 0)
        return wf_refuse(
            inputs->job->error, "the shapes don't join along axis 0: %s has %s, but %s has %s",
            label_at(inputs, 0, 0).text, wf_format_shape(wf_part_info(inputs->join.parts, 0)).text,
            label_at(inputs, number, 0).text, wf_format_shape(info).text);
    if (info->count == WF_UNKNOWN_COUNT || whole->count == WF_UNKNOWN_COUNT) {
        whole->count = whole->shape[0] = WF_UNKNOWN_COUNT;
        return true;
    }
    /* Each term is below 2^63, so these can't wrap. */
    part->start = whole->shape[0];
    part->end = whole->shape[0] += info->shape[0];
    whole->count += info->count;
    if (whole->shape[0] <= INT64_MAX && whole->count <= INT64_MAX) return true;
    return wf_refuse(inputs->job->error, "%s: the joined array is too large",
                     label_at(inputs, number, 0).text);
}

/* The mask of joined files has the shape of the whole, or that of every part. */
static bool fit_mask(wf_inputs *inputs) {
    wf_join *join = &inputs->join;
    const wf_array_info *mask = wf_reader_info(inputs->mask_reader);
    if (mask->count == WF_UNKNOWN_COUNT || join->whole.count == WF_UNKNOWN_COUNT)
        return wf_refuse(inputs->job->error,
                         "a mask on joined files needs their lengths and its own, which "
                         "raw elements in a pipe don't give; save those to a file first");
    join->mask_spans = wf_shapes_agree(mask, &join->whole);
    for (uint32_t part = 0; part < join->part_count && !join->mask_spans; part++)
        if (!wf_shapes_agree(mask, wf_part_info(&join->parts[part], 0)))
            return wf_refuse(inputs->job->error,
                             "the shapes differ: the joined files have %s, but %s has %s, which is "
                             "not that of every file either",
                             wf_format_shape(&join->whole).text, wf_label_of(inputs->mask).text,
                             wf_format_shape(mask).text);
    return true;
}

/* Sets the join's shape, and each part's place in it. */
static bool join_shapes(wf_inputs *inputs) {
    wf_join *join = &inputs->join;
    join->whole = *wf_part_info(join->parts, 0);
    join->parts[0].end = join->whole.shape[0];
    if (join->part_count == 1) return check_same_shapes(inputs);
    for (uint32_t part = 1; part < join->part_count; part++)
        if (!append_part(inputs, part)) return false;
    return !inputs->mask.file || fit_mask(inputs);
}

bool wf_find_axis(const wf_inputs *inputs, uint32_t *axis) {
    const int32_t given = inputs->job->query->axis;
    const wf_array_info *first = wf_part_info(inputs->join.parts, 0);
    const int64_t found = given < 0 ? given + (int64_t)first->rank : given;
    *axis = (uint32_t)found;
    if (found >= 0 && found < first->rank) return true;
    return wf_refuse(inputs->job->error, "%s: there is no axis %d, since the shape is %s",
                     label_at(inputs, 0, 0).text, given, wf_format_shape(first).text);
}

/* ---- Opening --------------------------------------------------------------------------------- */

/* An .npy file keeps its own type, so a --dtype that fits none of the files is a mistake. */
static bool check_stated_type(const wf_inputs *inputs, uint32_t number) {
    const wf_part *part = &inputs->join.parts[number];
    const wf_type stated = inputs->job->query->element_type;
    for (uint32_t i = 0; i < inputs->join.input_count; i++) {
        const wf_data_file *file = column_at(inputs, number, i).file;
        if (!stated || wf_part_info(part, i)->type == stated || (file && !wf_is_single_array(file)))
            return true;
    }
    return wf_refuse(inputs->job->error,
                     "%s: this is an .npy file of %s, but --dtype says %s; leave --dtype out, or "
                     "use --as to choose the result's type",
                     label_at(inputs, number, 0).text, wf_type_name(wf_part_info(part, 0)->type),
                     wf_type_name(stated));
}

static wf_reader *open_reader(const wf_inputs *inputs, wf_column_ref column, bool is_mask) {
    wf_reader_options reading = inputs->job->reading;
    reading.other_readers = inputs->join.input_count - 1;
    reading.is_mask = is_mask;
    return wf_data_file_read_array(column.file, column.index, &reading, inputs->job->error);
}

static bool open_part(wf_inputs *inputs, uint32_t number) {
    wf_part *part = &inputs->join.parts[number];
    for (uint32_t i = 0; i < operand_count(inputs); i++) {
        part->readers[i] = open_reader(inputs, column_at(inputs, number, i), false);
        if (!part->readers[i]) return false;
        const wf_array_info *info = wf_part_info(part, i);
        inputs->has_floats |= wf_type_is_floating(info->type);
        inputs->has_signed |= info->boolean || wf_types[info->type].kind != WF_TYPE_UNSIGNED;
    }
    if (inputs->mask.file) {
        if (!inputs->mask_reader) inputs->mask_reader = open_reader(inputs, inputs->mask, true);
        if (!inputs->mask_reader) return false;
        part->readers[operand_count(inputs)] = inputs->mask_reader;
    }
    return check_stated_type(inputs, number);
}

bool wf_open_inputs(wf_inputs *inputs) {
    wf_join *join = &inputs->join;
    join->input_count = operand_count(inputs) + (inputs->mask.file != NULL);
    join->parts = calloc(inputs->part_count, sizeof *join->parts);
    if (!join->parts) return wf_out_of_memory(inputs->job->error);
    join->part_count = inputs->part_count;
    for (uint32_t part = 0; part < join->part_count; part++)
        if (!open_part(inputs, part)) return false;
    return join_shapes(inputs);
}

/* ---- Walking --------------------------------------------------------------------------------- */

static bool refuse_input(const wf_inputs *inputs, const wf_input_error *error) {
    return wf_refuse(inputs->job->error, "%s: %s",
                     label_at(inputs, inputs->current_part + error->part, error->input).text,
                     error->cause.text);
}

static void close_parts_before(wf_inputs *inputs, uint32_t end) {
    wf_walk_close(inputs->walk);
    inputs->walk = NULL;
    for (; inputs->current_part < end; inputs->current_part++)
        for (uint32_t i = 0; i < operand_count(inputs); i++)
            wf_reader_close(inputs->join.parts[inputs->current_part].readers[i]);
}

bool wf_walk_part(wf_inputs *inputs, uint32_t part, wf_need need) {
    close_parts_before(inputs, part);
    const wf_reader_options *reading = &inputs->job->reading;
    const wf_walk_options options = {
        .need = need, .threads = reading->threads, .allocator = reading->allocator};
    wf_input_error error;
    inputs->walk =
        wf_walk_open(inputs->join.parts[part].readers, inputs->join.input_count, &options, &error);
    return inputs->walk || refuse_input(inputs, &error);
}

bool wf_walk_join(wf_inputs *inputs, wf_slabs slabs, uint32_t axis) {
    const wf_reader_options *reading = &inputs->job->reading;
    const wf_walk_options options = {
        .slabs = slabs, .axis = axis, .threads = reading->threads, .allocator = reading->allocator};
    wf_input_error error;
    inputs->walk = wf_walk_open_tiles(&inputs->join, &options, &error);
    return inputs->walk || refuse_input(inputs, &error);
}

bool wf_next_block(wf_inputs *inputs, wf_block *block) {
    const wf_job *job = inputs->job;
    wf_input_error error;
    if (!wf_walk_next(inputs->walk, block, &error)) return refuse_input(inputs, &error);
    if (inputs->mask.file && !wf_narrow_mask(block, &inputs->mask_scratch))
        return wf_out_of_memory(job->error);
    if (job->markers.count && !wf_mask_marked(block, operand_count(inputs), &job->markers,
                                              &inputs->marked_scratch, &inputs->missing))
        return wf_out_of_memory(job->error);
    return true;
}

void wf_close_inputs(wf_inputs *inputs) {
    close_parts_before(inputs, inputs->join.part_count);
    wf_reader_close(inputs->mask_reader);
    wf_buffer_free(&inputs->marked_scratch);
    wf_buffer_free(&inputs->mask_scratch);
    free(inputs->join.parts);
}

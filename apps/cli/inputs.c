#include "inputs.h"

#include <stdlib.h>

#include "core/types.h"
#include "shapes.h"

static operand operand_at(const inputs *files, uint32_t part, uint32_t input) {
    if (input == 0) return files->parts[part];
    return input == 1 && files->y.file ? files->y : files->mask;
}

label label_at(const inputs *files, uint32_t part, uint32_t input) {
    return label_of(operand_at(files, part, input));
}

static outcome refuse(const inputs *files, const wf_input_error *error) {
    return complain(FAILED, "%s: %s",
                    label_at(files, files->walked + error->part, error->input).text,
                    error->cause.text);
}

/* An .npy file keeps its own type, so a --dtype that fits none of the files is a mistake. */
static outcome check_stated_type(const inputs *files, uint32_t number) {
    const wf_part *part = &files->join.parts[number];
    const wf_type stated = files->reading.stated_type;
    for (uint32_t i = 0; i < files->join.input_count; i++) {
        const data_file *file = operand_at(files, number, i).file;
        if (!stated || wf_part_info(part, i)->type == stated || (file && file->archive))
            return DONE;
    }
    return complain(FAILED,
                    "%s: this is an .npy file of %s, but --dtype says %s; leave --dtype out, or "
                    "use --as to choose the result's type",
                    label_at(files, number, 0).text, wf_type_name(wf_part_info(part, 0)->type),
                    wf_type_name(stated));
}

static uint32_t operand_count(const inputs *files) {
    return files->y.file ? 2 : 1;
}

static outcome open_file(const inputs *files, operand one, bool is_mask, wf_reader **reader) {
    wf_reader_options reading = files->reading;
    reading.companions = files->join.input_count - 1;
    reading.is_mask = is_mask;
    return open_reader(one, &reading, reader);
}

static outcome open_part(inputs *files, uint32_t number) {
    wf_part *part = &files->join.parts[number];
    for (uint32_t i = 0; i < operand_count(files); i++) {
        if (open_file(files, operand_at(files, number, i), false, &part->readers[i])) return FAILED;
        const wf_array_info *info = wf_part_info(part, i);
        files->has_floats |= wf_type_is_floating(info->type);
        files->has_signed |= info->boolean || wf_type_name(info->type)[0] != 'u';
    }
    if (files->mask.file && !files->mask_reader &&
        open_file(files, files->mask, true, &files->mask_reader))
        return FAILED;
    if (files->mask.file) part->readers[operand_count(files)] = files->mask_reader;
    return check_stated_type(files, number);
}

outcome open_inputs(inputs *files) {
    wf_join *join = &files->join;
    join->input_count = operand_count(files) + (files->mask.file != NULL);
    join->parts = calloc(files->part_count, sizeof *join->parts);
    if (!join->parts) return lack_of_memory();
    join->part_count = files->part_count;
    for (uint32_t part = 0; part < join->part_count; part++)
        if (open_part(files, part)) return FAILED;
    return join_shapes(files);
}

static void close_parts_before(inputs *files, uint32_t end) {
    wf_walk_close(files->walk);
    files->walk = NULL;
    for (; files->walked < end; files->walked++)
        for (uint32_t i = 0; i < operand_count(files); i++)
            wf_reader_close(files->join.parts[files->walked].readers[i]);
}

outcome walk_part(inputs *files, uint32_t part, wf_need need) {
    close_parts_before(files, part);
    const wf_walk_options walking = {
        .need = need, .threads = files->reading.threads, .allocator = files->reading.allocator};
    wf_input_error error;
    files->walk =
        wf_walk_open(files->join.parts[part].readers, files->join.input_count, &walking, &error);
    return files->walk ? DONE : refuse(files, &error);
}

outcome walk_tiles(inputs *files, wf_bands bands, uint32_t axis) {
    const wf_tile_options tiling = {.bands = bands,
                                    .axis = axis,
                                    .threads = files->reading.threads,
                                    .allocator = files->reading.allocator};
    wf_input_error error;
    files->tiles = wf_tiles_open(&files->join, &tiling, &error);
    return files->tiles ? DONE : refuse(files, &error);
}

outcome next_block(inputs *files, wf_block *block) {
    wf_input_error error;
    if (files->tiles ? !wf_tiles_next(files->tiles, block, &error)
                     : !wf_walk_next(files->walk, block, &error))
        return refuse(files, &error);
    if (files->mask.file && !wf_narrow_mask(block, &files->mask_room)) return lack_of_memory();
    if (files->markers->count && !wf_mask_marked(block, operand_count(files), files->markers,
                                                 &files->marked_room, &files->missing))
        return lack_of_memory();
    return DONE;
}

void close_inputs(inputs *files) {
    wf_tiles_close(files->tiles);
    close_parts_before(files, files->join.part_count);
    wf_reader_close(files->mask_reader);
    wf_buffer_free(&files->marked_room);
    wf_buffer_free(&files->mask_room);
    free(files->join.parts);
}

#include <string.h>

#include "counting.h"
#include "io/walk.h"
#include "support/framework.h"

enum { MAX_PARTS = 4, TRIALS = 1500 };

typedef struct trial {
    wf_part parts[MAX_PARTS];
    wf_join join;
    wf_walk_options options;
    bool piped, mixed;
    supply others; /* all but the pipe */
} trial;

/* One input of one part may be a pipe. The second input may span the parts. */
static void open_parts(trial *made) {
    wf_join *join = &made->join;
    *join = (wf_join){made->parts, 1 + below(MAX_PARTS), 2, below(2), {0}};
    while (join->whole.rank == 0) join->whole = random_shape();
    const uint64_t rows = join->whole.shape[0], row = join->whole.count / rows;
    const uint32_t pipe = made->piped ? below(join->part_count) : MAX_PARTS;
    wf_reader *spanning =
        join->mask_spans ? open_counting(&join->whole, 0, WF_U32, made->others) : NULL;
    for (uint32_t i = 0; i < join->part_count; i++) {
        wf_part *part = &made->parts[i];
        part->start = i ? part[-1].end : 0;
        part->end = i + 1 < join->part_count ? part->start + below(rows - part->start + 1) : rows;
        wf_array_info own = join->whole;
        own.shape[0] = part->end - part->start;
        own.count = own.shape[0] * row;
        const wf_type type = made->mixed && below(2) ? WF_U64 : WF_U16;
        part->readers[0] =
            open_counting(&own, part->start * row, type, i == pipe ? IN_PIPE : made->others);
        part->readers[1] =
            spanning ? spanning : open_counting(&own, part->start * row, WF_U32, made->others);
    }
}

static void close_parts(const wf_join *join) {
    for (uint32_t i = 0; i < join->part_count; i++) {
        wf_reader_close(join->parts[i].readers[0]);
        if (i == 0 || !join->mask_spans) wf_reader_close(join->parts[i].readers[1]);
    }
}

/* In row-major order, the views' elements are the box's. */
static void check_views(const wf_block *block, uint32_t axis, bool *seen) {
    wf_array views[WF_MAX_INPUTS];
    const uint32_t along = wf_block_slices(block, axis, views);
    assert_int_equal(views->shape[along], block->box.extent[axis]);
    for (uint64_t position = 0; position < block->count; position++) {
        uint64_t rest = position, offset = 0;
        for (uint32_t each = views->rank; each-- > 0; rest /= views->shape[each])
            offset += rest % views->shape[each] * (uint64_t)views->strides[each];
        const uint64_t index = index_of(&block->box, block->shape, false, position);
        for (uint32_t i = 0; i < block->input_count; i++)
            assert_int_equal(element(views[i].data, views[i].type, offset), index);
        assert_false(seen[index]);
        seen[index] = true;
    }
}

static void check_tiles(const trial *made, wf_walk *tiles) {
    const wf_array_info *whole = &made->join.whole;
    const uint32_t axis = made->options.axis;
    bool seen[MAX_COUNT] = {false};
    uint64_t along = 0;
    wf_box open_slab = {0};
    for (;;) {
        wf_block block;
        wf_input_error error;
        if (!wf_walk_next(tiles, &block, &error)) fail_msg("%s", error.cause.text);
        if (block.count == 0) break;
        check_views(&block, axis, seen);
        if (!made->options.slabs) continue;
        const wf_box slab = wf_box_without(&block.box, axis);
        assert_int_equal(block.box.start[axis], along);
        if (along > 0) assert_memory_equal(slab.start, open_slab.start, sizeof slab.start);
        if (along > 0) assert_memory_equal(slab.extent, open_slab.extent, sizeof slab.extent);
        if (made->options.slabs == WF_ONE_SLAB && (axis == 0 || !made->mixed))
            assert_int_equal(wf_box_count(&slab), whole->count / whole->shape[axis]);
        along = (along + block.box.extent[axis]) % whole->shape[axis];
        open_slab = slab;
    }
    assert_null(memchr(seen, false, whole->count));
}

static void every_element_comes_once_and_each_slab_in_order(void **state) {
    (void)state;
    for (int number = 0; number < TRIALS; number++) {
        trial made = {.options.slabs = (wf_slabs)below(WF_ONE_SLAB + 1), .mixed = below(2)};
        made.piped = made.options.slabs != WF_ONE_SLAB && below(2);
        made.others = number % 3 ? IN_FILE : IN_GZIP_FILE;
        open_parts(&made);
        made.options.axis = below(made.join.whole.rank);
        made.options.tile_elements = 1 + below(2 * made.join.whole.count) / (1 + below(8));
        wf_input_error error;
        wf_walk *tiles = wf_walk_open_tiles(&made.join, &made.options, &error);
        assert_non_null(tiles);
        check_tiles(&made, tiles);
        wf_walk_close(tiles);
        close_parts(&made.join);
    }
}

static void a_pipe_is_never_read_out_of_order(void **state) {
    (void)state;
    const wf_array_info whole = {.rank = 1, .shape = {9}, .count = 9};
    wf_reader *reader = open_counting(&whole, 0, WF_U8, IN_PIPE);
    uint8_t bytes[3];
    wf_error error;
    assert_true(wf_reader_read(reader, 0, 3, bytes, &error));
    assert_false(wf_reader_read(reader, 6, 3, bytes, &error));
    assert_non_null(strstr(error.text, "out of order"));
    wf_reader_close(reader);
}

static void a_slab_is_scattered_to_its_places(void **state) {
    (void)state;
    for (int number = 0; number < TRIALS / 10; number++) {
        const wf_array_info whole = random_shape();
        wf_box slab = {.rank = whole.rank};
        for (uint32_t axis = 0; axis < whole.rank; axis++) {
            slab.start[axis] = below(whole.shape[axis]);
            slab.extent[axis] = 1 + below(whole.shape[axis] - slab.start[axis]);
        }
        uint16_t values[MAX_COUNT], found[MAX_COUNT] = {0}, expected[MAX_COUNT] = {0};
        for (uint64_t i = 0; i < wf_box_count(&slab); i++)
            values[i] = expected[index_of(&slab, whole.shape, false, i)] = (uint16_t)(i + 1);
        wf_box_scatter(&slab, whole.shape, sizeof *values, values, found);
        assert_memory_equal(found, expected, sizeof found);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_comes_once_and_each_slab_in_order),
        cmocka_unit_test(a_pipe_is_never_read_out_of_order),
        cmocka_unit_test(a_slab_is_scattered_to_its_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <string.h>

#include "counting.h"
#include "io/walk.h"
#include "support/framework.h"

enum { TRIALS = 600 };

static const wf_type types[WF_MAX_INPUTS] = {WF_U16, WF_U64, WF_U32};

static void check_pieces(const wf_block *block, bool *seen) {
    wf_array views[WF_MAX_INPUTS];
    wf_placement placement;
    for (uint64_t number = 0; wf_block_piece(block, number, views, &placement); number++) {
        for (uint64_t position = 0;; position++) {
            uint64_t rest = position, offset = 0, index = placement.origin;
            for (uint32_t axis = 0; axis < views->rank; rest /= views->shape[axis++]) {
                offset += rest % views->shape[axis] * (uint64_t)views->strides[axis];
                index += rest % views->shape[axis] * placement.strides[axis];
            }
            if (rest > 0) break;
            for (uint32_t i = 0; i < block->input_count; i++)
                assert_int_equal(element(views[i].data, views[i].type, offset), index);
            assert_false(seen[index]);
            seen[index] = true;
        }
    }
}

static void check_walk(wf_walk *walk, const wf_array_info *whole, wf_need need) {
    bool seen[MAX_COUNT] = {false};
    uint64_t count = 0;
    wf_block block;
    wf_input_error error;
    do {
        assert_true(wf_walk_next(walk, &block, &error));
        for (uint64_t i = 0; i < block.count; i++, count++) {
            const uint64_t found = element(block.data[0], block.type[0], i);
            for (uint32_t input = 1; input < block.input_count; input++)
                assert_int_equal(element(block.data[input], block.type[input], i), found);
            if (wf_walk_is_in_order(walk)) assert_int_equal(found, count);
            if (need == WF_NEED_VALUES) seen[found] = true;
            if (need != WF_NEED_COORDINATES) continue;
            assert_int_equal(block.box.rank, whole->rank);
            assert_int_equal(index_of(&block.box, whole->shape, block.column_major, i), found);
        }
        if (block.count > 0 && need != WF_NEED_VALUES) check_pieces(&block, seen);
    } while (block.count > 0);
    assert_int_equal(count, whole->count);
    assert_null(memchr(seen, false, count));
}

static void every_element_comes_once_beside_its_partners_and_in_its_place(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        const wf_array_info whole = random_shape();
        const uint32_t count = wf_smaller(1 + below(WF_MAX_INPUTS + 1), WF_MAX_INPUTS),
                       piped = below(WF_MAX_INPUTS + 1);
        wf_reader *readers[WF_MAX_INPUTS];
        for (uint32_t i = 0; i < count; i++)
            readers[i] = open_counting(&whole, 0, types[i], i == piped ? IN_PIPE : IN_FILE);
        const wf_walk_options options = {.need = (wf_need)below(WF_NEED_COORDINATES + 1),
                                         .tile_elements = 1 + below(2 * whole.count)};
        wf_input_error error;
        wf_walk *walk = wf_walk_open(readers, count, &options, &error);
        assert_non_null(walk);
        check_walk(walk, &whole, options.need);
        wf_walk_close(walk);
        for (uint32_t i = 0; i < count; i++) wf_reader_close(readers[i]);
    }
}

static void a_run_is_at_most_two_boxes_a_dimension(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        const wf_array_info whole = random_shape();
        uint64_t first = below(whole.count), boxes = 0;
        for (const uint64_t end = first + 1 + below(whole.count - first); first < end; boxes++) {
            const wf_box box = wf_box_of_run(&whole, trial % 2, first, end - first);
            first += wf_box_count(&box);
        }
        assert_in_range(boxes, 1, whole.rank ? 2 * whole.rank : 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_element_comes_once_beside_its_partners_and_in_its_place),
        cmocka_unit_test(a_run_is_at_most_two_boxes_a_dimension),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

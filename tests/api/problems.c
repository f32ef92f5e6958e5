#include "api/problems.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/groups.h"
#include "core/types.h"

uint64_t count_trials(const char *id, uint64_t native, uint64_t emulated) {
    const char *effort = getenv("WARPFOLD_TEST_EFFORT");
    return (strncmp(id, "emu", 3) == 0 ? emulated : native) *
           (effort ? strtoull(effort, NULL, 10) : 1);
}

uint64_t first_seed(const char *id) {
    return (uint64_t)strlen(id) << 40 | (uint64_t)id[0] << 32;
}

/* From 1 to `most`, with each number of digits about as likely; powers of two are favoured. */
static uint64_t random_size(wf_random *random, uint64_t most) {
    const uint64_t size = (uint64_t)pow((double)most + 0.99, wf_random_unit(random));
    return one_in(random, 4) ? UINT64_C(1) << (63 - __builtin_clzll(size)) : size;
}

/* Their product is at most `total`, and now and then 0. */
static void random_extents(wf_random *random, uint32_t rank, uint64_t total, uint64_t *extent) {
    const uint32_t first = (uint32_t)wf_random_below(random, rank);
    for (uint32_t d = 0; d < rank; d++) {
        const uint64_t share = (uint64_t)pow((double)total, 2.0 / (rank - d + 1));
        const uint64_t size = d + 1 < rank ? random_size(random, share) : total;
        extent[(first + d) % rank] = size;
        total /= size;
    }
    if (rank && one_in(random, 25)) extent[wf_random_below(random, rank)] = 0;
}

static uint32_t random_rank(wf_random *random, uint32_t most) {
    if (most && !one_in(random, 3)) return most > 1 && one_in(random, 4) ? 2 : 1;
    return (uint32_t)wf_random_below(random, most + 1);
}

recipe random_recipe(wf_random *random, wf_device *device, bool has_segments, uint64_t elements) {
    recipe plan = {.device = device, .has_segments = has_segments, .has_mask = one_in(random, 3)};
    plan.output.rank = has_segments ? 1 : random_rank(random, WF_MAX_RANK);
    random_extents(random, plan.output.rank, random_size(random, elements), plan.output.extent);
    assert_true(wf_shape_count(&plan.output));
    plan.group_size = elements / (plan.output.outputs + !plan.output.outputs);
    return plan;
}

/* Few values, so that sums cancel or fall on ties of each result type, and extremes repeat. */
static void fill_from_palette(wf_random *random, void *data, uint64_t count, wf_type type) {
    static const double values[] = {0,       1,       1,       3,        0x1p-8,   0x1p-11,
                                    0x1p-24, 0x1p-53, 0x1p-54, 0x1p-106, 0x1p-149, 0x1p-1074,
                                    0x1p15,  0x1p24,  0x1p53,  0x1p127,  0x1p600,  0x1p1023};
    double palette[4];
    const double scale = one_in(random, 2) ? 1 : ldexp(1, wf_random_between(random, -60, 0));
    const double most = type == WF_F16 ? 0x1p15 : type == WF_F64 ? 0x1p1023 : 0x1p127;
    for (size_t i = 0; i < COUNT_OF(palette); i++)
        palette[i] = fmin(most, values[wf_random_below(random, COUNT_OF(values))]);
    for (uint64_t i = 0; i < count; i++) {
        const double value = palette[wf_random_below(random, COUNT_OF(palette))];
        const double scaled = wf_type_is_floating(type) ? value * scale : value;
        wf_sample_store(data, i, type, one_in(random, 2) ? scaled : -scaled);
    }
}

static void fill_data(wf_random *random, void *data, uint64_t count, wf_type type) {
    static const double specials[] = {NAN, -NAN, INFINITY, -INFINITY, -0.0};
    if (one_in(random, 3))
        fill_from_palette(random, data, count, type);
    else
        wf_sample_fill(data, count, type, wf_random_below(random, WF_SAMPLE_KINDS),
                       wf_random_bits(random));
    for (uint64_t i = one_in(random, 4) ? random_size(random, count) : 0; i; i--)
        wf_sample_store(data, wf_random_below(random, count), type,
                        specials[wf_random_below(random, COUNT_OF(specials))]);
}

/* Any bit may be the one that makes an element nonzero. */
static void fill_mask(wf_random *random, void *data, uint64_t count, wf_type type) {
    const double density = one_in(random, 8) ? one_in(random, 2) : wf_random_unit(random);
    const uint64_t run = one_in(random, 2) ? 1 : random_size(random, count);
    bool is_used = false;
    for (uint64_t i = 0; i < count; i++) {
        if (i % run == 0) is_used = wf_random_unit(random) <= density;
        const uint64_t bit = wf_random_below(random, 8 * wf_type_size(type));
        wf_sample_store_bits(data, i, type, (uint64_t)is_used << bit);
    }
}

/* Sets the strides, and gives the elements that they need, and the place of the first. */
static uint64_t random_layout(wf_random *random, wf_array *view, uint64_t *first) {
    const bool is_plain = one_in(random, 2);
    uint32_t order[WF_MAX_RANK] = {0};
    for (uint32_t d = 0; d < view->rank; d++) {
        const uint64_t place = is_plain ? d : wf_random_below(random, d + 1);
        order[d] = order[place];
        order[place] = d;
    }
    uint64_t size = !is_plain && one_in(random, 4) ? 2 : 1;
    *first = 0;
    for (uint32_t i = view->rank; i--;) {
        const uint32_t d = order[i];
        if (!view->shape[d] || (!is_plain && one_in(random, 6))) continue;
        const bool is_reversed = !is_plain && one_in(random, 3);
        view->strides[d] = is_reversed ? -(int64_t)size : (int64_t)size;
        if (is_reversed) *first += (view->shape[d] - 1) * size;
        size = size * view->shape[d] + (!is_plain && one_in(random, 4));
    }
    /* An empty view needs no memory, however large its other extents. */
    for (uint32_t d = 0; d < view->rank; d++)
        if (!view->shape[d]) *first = 0, size = 1;
    const uint64_t skipped = one_in(random, 2) ? 0 : wf_random_below(random, 5);
    *first += skipped;
    return size + skipped;
}

/* Arrays with one `layout_seed` have the same strides. */
static mirror random_array(wf_random *random, wf_device *device, wf_array view, bool is_mask,
                           uint64_t layout_seed) {
    uint64_t first;
    const uint64_t size = random_layout(&(wf_random){layout_seed}, &view, &first);
    void *values = calloc(size, wf_type_size(view.type));
    assert_non_null(values);
    (is_mask ? fill_mask : fill_data)(random, values, size, view.type);
    mirror array = mirror_of(device, values, size, view.type);
    free(values);
    array.view = view;
    array.view.data = (char *)array.host + first * wf_type_size(view.type);
    return array;
}

static wf_array choose_axes(wf_random *random, problem *made) {
    const wf_shape *output = &made->plan.output;
    uint32_t reduced = random_rank(random, WF_MAX_RANK - output->rank), kept = 0;
    uint64_t extent[WF_MAX_RANK];
    const uint64_t size = made->plan.group_size;
    random_extents(random, reduced, size - wf_random_below(random, size / 2), extent);
    wf_array x = {.rank = output->rank + reduced};
    for (uint32_t d = 0; d < x.rank; d++) {
        const bool is_reduced = wf_random_below(random, x.rank - d) < reduced;
        x.shape[d] = is_reduced ? extent[--reduced] : output->extent[kept++];
        if (is_reduced) made->axes |= WF_AXIS(d);
    }
    return x;
}

/* Even, or else mostly tiny with a few that take the rest. They may leave out both ends of x. */
static wf_array choose_segments(wf_random *random, problem *made) {
    static const wf_type types[] = {WF_I32, WF_U32, WF_I64, WF_U64};
    const wf_type type = types[wf_random_below(random, COUNT_OF(types))];
    const uint64_t count = made->plan.output.outputs, size = made->plan.group_size;
    const bool is_even = one_in(random, 2), has_empties = one_in(random, 2);
    void *offsets = malloc((count + 1) * wf_type_size(type));
    assert_non_null(offsets);
    uint64_t end = wf_random_below(random, 3);
    for (uint64_t i = 0; i <= count; i++) {
        wf_sample_store_bits(offsets, i, type, end);
        const uint64_t most = is_even ? size : one_in(random, count / 2 + 1) ? size * count / 2 : 3;
        end += i < count ? wf_random_below(random, most + 1) + !has_empties : one_in(random, 2);
    }
    made->array[OFFSETS] = mirror_of(made->plan.device, offsets, count + 1, type);
    free(offsets);
    return (wf_array){.rank = 1, .shape = {end}};
}

static wf_type random_type(wf_random *random) {
    return one_in(random, 2) ? wf_random_between(random, WF_F32, WF_F64)
                             : some_element_type(wf_random_bits(random));
}

void make_problem(problem *made, wf_random *random, recipe plan) {
    static const wf_type mask_types[] = {WF_I8, WF_U8, WF_I32, WF_U32};
    *made = (problem){.plan = plan, .options = options_for(plan.device)};
    wf_array view = plan.has_segments ? choose_segments(random, made) : choose_axes(random, made);
    const uint64_t common_layout = wf_random_bits(random);
    for (int o = 0; o < WF_OPERANDS; o++) {
        if ((o == WF_Y && !plan.has_y) || (o == WF_MASK && !plan.has_mask)) continue;
        if (o == WF_MASK)
            view.type = mask_types[wf_random_below(random, COUNT_OF(mask_types))];
        else if (o == WF_X || one_in(random, 2))
            view.type = plan.type ? plan.type : random_type(random);
        made->array[o] = random_array(random, plan.device, view, o == WF_MASK,
                                      one_in(random, 4) ? wf_random_bits(random) : common_layout);
    }
    const bool is_resident = plan.is_resident || one_in(random, 2);
    for (int a = 0; a < ARRAYS; a++)
        made->given[a] =
            is_resident || one_in(random, 2) ? device_view(&made->array[a]) : made->array[a].view;
    if (!plan.is_resident && one_in(random, 4))
        made->options.device = one_in(random, 2) ? NULL : open_or_skip("cpu");
    made->options.mask = plan.has_mask ? &made->given[WF_MASK] : NULL;
    made->options.threads = (uint32_t)wf_random_below(random, 5);
    made->options.flags = one_in(random, 3) ? WF_SKIP_NAN : 0;
    made->options.ddof = wf_random_below(random, 3);
}

void free_problem(problem *made) {
    for (int a = 0; a < ARRAYS; a++)
        if (made->array[a].host) free_mirror(&made->array[a]);
}

static wf_array cut(const problem *whole, int operand, uint64_t output) {
    const wf_array *all = &whole->array[operand].view;
    if (!all->data) return *all;
    wf_array part = {.type = all->type};
    int64_t first = 0;
    if (whole->plan.has_segments) {
        const wf_operand offsets = {whole->array[OFFSETS].host, whole->array[OFFSETS].view.type};
        const uint64_t start = wf_offset_at(offsets, output);
        part = *all;
        part.shape[0] = wf_offset_at(offsets, output + 1) - start;
        if (part.shape[0]) first = (int64_t)start * all->strides[0];
    } else {
        for (uint32_t d = all->rank; d--;) {
            if (whole->axes & WF_AXIS(d)) continue;
            first += (int64_t)(output % all->shape[d]) * all->strides[d];
            output /= all->shape[d];
        }
        for (uint32_t d = 0; d < all->rank; d++) {
            if (!(whole->axes & WF_AXIS(d))) continue;
            part.shape[part.rank] = all->shape[d];
            part.strides[part.rank++] = all->strides[d];
        }
    }
    part.data = (const char *)all->data + first * wf_type_size(all->type);
    return part;
}

void take_slice(slice *group, const problem *whole, uint64_t output) {
    *group = (slice){.x = cut(whole, WF_X, output),
                     .y_view = cut(whole, WF_Y, output),
                     .mask = cut(whole, WF_MASK, output),
                     .y = whole->plan.has_y ? &group->y_view : NULL,
                     .options = whole->options};
    group->options.device = NULL;
    group->options.threads = 1;
    group->options.mask = whole->plan.has_mask ? &group->mask : NULL;
    const wf_placement *placement = whole->options.placement;
    if (!placement) return;
    group->options.placement = &group->placement;
    group->placement.origin = placement->origin;
    for (uint32_t d = 0, rank = 0; d < whole->given[WF_X].rank; d++)
        if (whole->plan.has_segments || whole->axes & WF_AXIS(d))
            group->placement.strides[rank++] = placement->strides[d];
}

static const char *element_at(const wf_array *view, uint64_t index) {
    int64_t offset = 0;
    for (uint32_t d = view->rank; d--;) {
        offset += (int64_t)(index % view->shape[d]) * view->strides[d];
        index /= view->shape[d];
    }
    return (const char *)view->data + offset * wf_type_size(view->type);
}

void truth_of_group(truth *known, const problem *whole, uint64_t output) {
    slice group;
    take_slice(&group, whole, output);
    const wf_array *x = &group.x, *y = group.y, *mask = group.options.mask;
    uint64_t count = 1;
    for (uint32_t d = 0; d < x->rank; d++) count *= x->shape[d];
    truth_init(known);
    for (uint64_t i = 0; i < count; i++) {
        if (mask && memcmp(element_at(mask, i), &(uint32_t){0}, wf_type_size(mask->type)) == 0)
            continue;
        const wf_options options = {.size = sizeof options,
                                    .flags = whole->options.flags,
                                    .placement = &(wf_placement){.origin = i}};
        const wf_array first = wf_vector(element_at(x, i), 1, x->type);
        const wf_array second = y ? wf_vector(element_at(y, i), 1, y->type) : first;
        truth_add(known, &first, y ? &second : NULL, &options);
    }
    known->floating = !has_integers(whole);
}

wf_type random_result_type(wf_random *random, wf_op op, bool is_integer) {
    if (!wf_is_whole(op, is_integer) || one_in(random, 4))
        return one_in(random, 2) ? wf_random_between(random, WF_F32, WF_F64)
                                 : some_type(next_floating_type, wf_random_bits(random));
    if (one_in(random, 3)) return some_type(next_integer_type, wf_random_bits(random));
    return one_in(random, 2) ? WF_I64 : wf_random_between(random, WF_I128, WF_I256);
}

bool has_integers(const problem *asked) {
    return !asked->options.map && !wf_type_is_floating(asked->given[WF_X].type) &&
           !wf_type_is_floating(asked->given[WF_Y].type);
}

void print_problem(const problem *asked) {
    static const char *const names[ARRAYS] = {"x", "y", "mask", "offsets"};
    for (int a = 0; a < ARRAYS; a++) {
        const wf_array *view = &asked->given[a];
        if (!asked->array[a].host) continue;
        print_error("%s: %s on the %s, extent:stride", names[a], wf_type_name(view->type),
                    view->data == asked->array[a].view.data ? "host" : "device");
        for (uint32_t d = 0; d < view->rank; d++)
            print_error(" %llu:%lld", (unsigned long long)view->shape[d],
                        (long long)view->strides[d]);
        print_error("\n");
    }
    print_error("axes 0x%x, flags %u, ddof %d, %u threads%s\n", asked->axes, asked->options.flags,
                (int)asked->options.ddof, asked->options.threads,
                asked->options.map ? ", a map" : "");
}

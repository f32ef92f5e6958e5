/* Finds kernels, among the images that the build has embedded or by compiling a map into their
 * source, and works out their launches. */
#include "gpu/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/integers.h"
#include "core/status.h"
#include "core/types.h"
#include "images.h"
#include "map/map.h"
#include "os/machine.h"

/* ---- The embedded images --------------------------------------------------------------------- */

/* CMakeLists.txt chooses the images, and lists them in images.h. */

/* Every element type has a sum kernel, and aggregate kernels for one operand and for two. Several
 * types may have the same ones. */
#define DECLARE_ARRAY_IMAGES(type, name)                                                           \
    extern const wf_image wf_image_sum_##name, wf_image_aggregate_##name##_1,                      \
        wf_image_aggregate_##name##_2;
WF_ARRAY_IMAGES(DECLARE_ARRAY_IMAGES)
extern const wf_image wf_image_aggregate_generic_1, wf_image_aggregate_generic_2;
extern const wf_image wf_image_finish, wf_image_offsets;

#define SUM_IMAGE(type, name) [type] = &wf_image_sum_##name,
static const wf_image *const sum_images[WF_TYPE_END] = {WF_ARRAY_IMAGES(SUM_IMAGE)};

#define AGGREGATE_IMAGES(type, name)                                                               \
    [type] = {&wf_image_aggregate_##name##_1, &wf_image_aggregate_##name##_2},
static const wf_image *const aggregate_images[WF_TYPE_END][2] = {
    AGGREGATE_IMAGES(WF_NO_TYPE, generic) WF_ARRAY_IMAGES(AGGREGATE_IMAGES)};

/* A group image has one family in several layouts, so it has several rows. */
#define DECLARE_GROUP_IMAGE(name, ...) extern const wf_image wf_image_##name;
WF_GROUP_IMAGES(DECLARE_GROUP_IMAGE)

#define GROUP_IMAGE(name, family, layout, type, operands)                                          \
    [family][layout][type][(operands)-1] = &wf_image_##name,
static const wf_image *const group_images[WF_FAMILIES][WF_LAYOUTS][WF_TYPE_END][2] = {
    WF_GROUP_IMAGES(GROUP_IMAGE)};

static const wf_image *group_image(wf_group_key key) {
    return group_images[key.family][key.layout][key.type][key.operands - 1];
}

bool wf_gpu_has_group_kernel(wf_group_key key) {
    return group_image(key);
}

WF_EXACT_IMAGES(DECLARE_GROUP_IMAGE)

#define EXACT_IMAGE(name, type, operands) [type][(operands)-1] = &wf_image_##name,
static const wf_image *const exact_images[WF_TYPE_END][2] = {WF_EXACT_IMAGES(EXACT_IMAGE)};

bool wf_gpu_has_exact_kernel(wf_exact_key key) {
    return exact_images[key.type][key.operands - 1];
}

wf_status wf_gpu_finish_kernel(wf_device *device, wf_kernel **kernel) {
    return wf_image_kernel(device, &wf_image_finish, "wf_finish_kernel", kernel);
}

wf_status wf_gpu_offsets_kernel(wf_device *device, wf_kernel **kernel) {
    return wf_image_kernel(device, &wf_image_offsets, "wf_offsets_kernel", kernel);
}

/* ---- Kernels with a map ---------------------------------------------------------------------- */

/* The text of kernels/, and of the headers that it includes. */
extern const wf_file wf_files_kernels[];

enum { DEFINITIONS_BYTES = 256 };

/* Where this thread keeps a map's kernel, which is NULL unless it has found that one lately.
 * Finding it by its whole source would cost half as much as the launch. `name` is a literal. */
static wf_kernel **recent_kernel(wf_device *device, const wf_map *map, wf_type map_type,
                                 const char *definitions, const char *name) {
    enum { KEPT = 8 };
    static _Thread_local struct recent {
        wf_kernel *kernel;
        wf_device *device;
        uint64_t map;
        wf_type map_type;
        const char *name;
        char definitions[DEFINITIONS_BYTES];
    } kept[KEPT];
    static _Thread_local uint32_t turns;
    for (struct recent *each = kept; each < kept + KEPT; each++)
        if (each->map == map->number && each->device == device && each->map_type == map_type &&
            each->name == name && strcmp(each->definitions, definitions) == 0)
            return &each->kernel;
    struct recent *oldest = &kept[turns++ % KEPT];
    *oldest = (struct recent){NULL, device, map->number, map_type, name, ""};
    snprintf(oldest->definitions, sizeof oldest->definitions, "%s", definitions);
    return &oldest->kernel;
}

/* Compiles a file of kernels/ after some lines of definitions and the map's function. */
static wf_status compile_with_map(wf_device *device, const wf_map *map, wf_type map_type,
                                  const char *definitions, const char *file, const char *name,
                                  wf_kernel **kernel) {
    wf_kernel **recent = recent_kernel(device, map, map_type, definitions, name);
    *kernel = *recent;
    if (*kernel) return WF_OK;
    char *source;
    if (asprintf(&source, "%s#define MAP_BITS %u\n%s\n#include \"gpu/kernels/%s\"\n", definitions,
                 8 * wf_type_size(map_type), wf_map_source(map, map_type), file) < 0)
        return wf_fail(WF_ERROR_MEMORY, "out of host memory for a map's kernel");
    const wf_status status = wf_source_kernel(device, source, wf_files_kernels, name, kernel);
    free(source);
    if (!status) *recent = *kernel;
    return status;
}

/* Writes the definitions of a kernel's operands and of their type, if it has one. Returns their
 * length. */
static size_t define_operands(char *definitions, uint32_t operands, wf_type type) {
    int used = snprintf(definitions, DEFINITIONS_BYTES, "#define OPERANDS %u\n", operands);
    const wf_type_row *row = &wf_types[type];
    if (type)
        used +=
            snprintf(definitions + used, DEFINITIONS_BYTES - (size_t)used,
                     "#define WF_ELEMENT_BYTES %u\n#define WF_ELEMENT_PRECISION %u\n"
                     "#define WF_ELEMENT_EXPONENT_BITS %u\n#define WF_ELEMENT_IS_SIGNED %d\n",
                     row->bytes, row->precision, row->exponent_bits, wf_format_of(type).is_signed);
    return (size_t)used;
}

static wf_status find_aggregate_kernel(wf_device *device, wf_aggregate_key key,
                                       wf_kernel **kernel) {
    static const char name[] = "wf_aggregate_kernel";
    if (!key.map)
        return wf_image_kernel(device, aggregate_images[key.type][key.operands - 1], name, kernel);
    char definitions[DEFINITIONS_BYTES];
    define_operands(definitions, key.operands, key.type);
    return compile_with_map(device, key.map, key.map_type, definitions, "aggregate/aggregate.cu",
                            name, kernel);
}

static wf_status find_group_kernel(wf_device *device, wf_group_key key, wf_kernel **kernel) {
    /* Each layout's kernel, the definition that asks for it, and its file. */
    static const struct {
        const char *name, *definition, *file;
    } layouts[WF_LAYOUTS] = {
        [WF_LAYOUT_VECTORS] = {"wf_vectors_kernel", "VECTORS", "axes/axes.cu"},
        [WF_LAYOUT_ELEMENTS] = {"wf_elements_kernel", "ELEMENTS", "axes/axes.cu"},
        [WF_LAYOUT_MASKED] = {"wf_masked_kernel", "MASKED", "axes/axes.cu"},
        [WF_LAYOUT_PACKED] = {"wf_packed_kernel", "PACKED", "axes/axes.cu"},
        [WF_LAYOUT_SHORT] = {"wf_short_kernel", "SHORT", "axes/axes.cu"},
        [WF_LAYOUT_SEGMENTS] = {"wf_segments_kernel", "SEGMENTS", "groups/groups.cu"}};
    const char *name = layouts[key.layout].name;
    if (!key.map) return wf_image_kernel(device, group_image(key), name, kernel);
    char definitions[DEFINITIONS_BYTES];
    const size_t used = define_operands(definitions, key.operands, key.type);
    snprintf(definitions + used, sizeof definitions - used, "#define FAMILY %d\n#define WITH_%s\n",
             key.family, layouts[key.layout].definition);
    return compile_with_map(device, key.map, key.map_type, definitions, layouts[key.layout].file,
                            name, kernel);
}

wf_status wf_gpu_exact_kernel(wf_device *device, wf_exact_key key, bool is_short,
                              wf_kernel **kernel) {
    const char *name = is_short ? "wf_short_exact_kernel" : "wf_exact_kernel";
    if (!key.map)
        return wf_image_kernel(device, exact_images[key.type][key.operands - 1], name, kernel);
    char definitions[DEFINITIONS_BYTES];
    snprintf(definitions, sizeof definitions,
             "#define OPERANDS %u\n#define FAMILY WF_FAMILY_EXACT\n", key.operands);
    return compile_with_map(device, key.map, key.map_type, definitions, "groups/exact.cu", name,
                            kernel);
}

/* ---- Kernels by key -------------------------------------------------------------------------- */

/* Each file of kernels/keyed has an image for some families, types and numbers of operands. */
enum { FILE_ADD, FILE_SORT, FILE_ROWS, FILE_FINISH, FILE_REDO, KEYED_FILES };

WF_KEYED_IMAGES(DECLARE_GROUP_IMAGE)

#define KEYED_IMAGE(name, file, family, type, operands)                                            \
    [FILE_##file][family][type][(operands)-1] = &wf_image_##name,
static const wf_image *const keyed_images[KEYED_FILES][WF_FAMILIES][WF_TYPE_END][2] = {
    WF_KEYED_IMAGES(KEYED_IMAGE)};

static const struct keyed_kernel {
    const char *name;
    int file;
} keyed_kernels[] = {[WF_KEYED_WINDOW] = {"wf_window_kernel", FILE_ADD},
                     [WF_KEYED_TABLE] = {"wf_table_kernel", FILE_ADD},
                     [WF_KEYED_DEAL] = {"wf_deal_kernel", FILE_ADD},
                     [WF_KEYED_DIRECT] = {"wf_direct_kernel", FILE_ADD},
                     [WF_KEYED_POSITIONS] = {"wf_positions_kernel", FILE_ADD},
                     [WF_KEYED_COUNT_PARTS] = {"wf_count_parts_kernel", FILE_SORT},
                     [WF_KEYED_COUNT_ROWS] = {"wf_count_rows_kernel", FILE_SORT},
                     [WF_KEYED_ALLOT_ROWS] = {"wf_allot_rows_kernel", FILE_SORT},
                     [WF_KEYED_ORDER_ROWS] = {"wf_order_rows_kernel", FILE_SORT},
                     [WF_KEYED_ROWS] = {"wf_rows_kernel", FILE_ROWS},
                     [WF_KEYED_WIDE_ROWS] = {"wf_wide_rows_kernel", FILE_ROWS},
                     [WF_KEYED_ROUND] = {"wf_round_cells_kernel", FILE_FINISH},
                     [WF_KEYED_EXPORT] = {"wf_export_cells_kernel", FILE_FINISH},
                     [WF_KEYED_REDO] = {"wf_redo_kernel", FILE_REDO}};

wf_status wf_gpu_keyed_kernel(wf_device *device, wf_keyed_kernel which, wf_group_key key,
                              wf_kernel **kernel) {
    static const char *const sources[KEYED_FILES] = {
        [FILE_ADD] = "keyed/add.cu", [FILE_ROWS] = "keyed/rows.cu", [FILE_REDO] = "keyed/redo.cu"};
    const char *name = keyed_kernels[which].name;
    const int file = keyed_kernels[which].file;
    if (!sources[file]) key = (wf_group_key){.operands = 1};
    if (file == FILE_REDO) key.type = WF_NO_TYPE;
    if (file != FILE_ROWS) key.family = file == FILE_FINISH ? WF_FAMILY_STATS : WF_FAMILY_MOMENTS;
    if (!key.map)
        return wf_image_kernel(device, keyed_images[file][key.family][key.type][key.operands - 1],
                               name, kernel);
    char definitions[DEFINITIONS_BYTES];
    snprintf(definitions, sizeof definitions, "#define OPERANDS %u\n#define FAMILY %d\n",
             key.operands, key.family);
    return compile_with_map(device, key.map, key.map_type, definitions, sources[file], name,
                            kernel);
}

static wf_status load_keyed_kernels(wf_device *device, wf_type type, uint32_t operands) {
    wf_status status = WF_OK;
    for (size_t k = 0; k < sizeof keyed_kernels / sizeof *keyed_kernels; k++)
        for (int family = 0; family < WF_FAMILIES && !status; family++) {
            const wf_image *image = keyed_images[keyed_kernels[k].file][family][type][operands - 1];
            wf_kernel *kernel;
            if (image && (k != WF_KEYED_WIDE_ROWS || family == WF_FAMILY_SUMS))
                status = wf_image_kernel(device, image, keyed_kernels[k].name, &kernel);
        }
    return status;
}

/* ---- Plans ----------------------------------------------------------------------------------- */

/* Asks the device how many blocks of this size it holds at once. */
static wf_status make_plan(wf_device *device, wf_kernel *kernel, uint32_t threads,
                           uint32_t shared_bytes, uint32_t most_blocks, wf_gpu_plan *plan) {
    const wf_device_info *info = wf_device_properties(device);
    uint32_t resident;
    const wf_status status = wf_kernel_occupancy(kernel, threads, shared_bytes, &resident);
    if (status) return status;
    if (!resident)
        return wf_fail(WF_ERROR_DEVICE, "%s has no room for a block of %u threads and %u bytes",
                       info->id, threads, shared_bytes);
    const uint64_t blocks = wf_smaller((uint64_t)resident * info->multiprocessors, most_blocks);
    *plan = (wf_gpu_plan){kernel, info->multiprocessors, threads, (uint32_t)blocks};
    return WF_OK;
}

#define POLICY(NAME)                                                                               \
    WF_##NAME##_ROWS, WF_##NAME##_LOADS, WF_##NAME##_THREADS, WF_##NAME##_FIRST_DIGIT,             \
        WF_##NAME##_DIGITS

const wf_sum_policy *wf_sum_policy_for(wf_type type) {
    static const wf_sum_policy integers = {POLICY(INTEGER)}, singles = {POLICY(SINGLE)},
                               doubles = {POLICY(DOUBLE)};
    if (!wf_type_is_floating(type)) return &integers;
    return wf_types[type].bytes < sizeof(double) ? &singles : &doubles;
}

static uint32_t sum_table_bytes(const wf_sum_policy *policy, uint32_t threads) {
    return policy->rows * threads * (uint32_t)sizeof(int64_t);
}

/* The block is as large as the policy allows and the device's shared memory has columns for. */
wf_status wf_gpu_plan_sum(wf_device *device, wf_type type, wf_gpu_plan *plan) {
    const wf_sum_policy *policy = wf_sum_policy_for(type);
    const uint64_t available = wf_device_properties(device)->max_shared_bytes_per_block -
                               WF_MAX_SUM_WORDS * sizeof(int64_t) - sizeof(wf_finish_scratch);
    const uint32_t threads = (uint32_t)wf_smaller(
        policy->threads, available / sum_table_bytes(policy, WF_WARP) * WF_WARP);
    wf_kernel *kernel;
    const wf_status status = wf_image_kernel(device, sum_images[type], "wf_sum_kernel", &kernel);
    return status ? status
                  : make_plan(device, kernel, threads, sum_table_bytes(policy, threads),
                              WF_MAX_SUM_BLOCKS, plan);
}

wf_status wf_gpu_plan_aggregate(wf_device *device, wf_aggregate_key key, wf_gpu_plan *plan) {
    const uint32_t threads =
        WF_AGGREGATE_THREADS(!key.type || key.map, key.operands, !wf_type_is_floating(key.type),
                             wf_types[key.type].bytes);
    wf_kernel *kernel;
    const wf_status status = find_aggregate_kernel(device, key, &kernel);
    return status ? status
                  : make_plan(device, kernel, threads, WF_AGGREGATE_SHARED_BYTES,
                              WF_MAX_AGGREGATE_BLOCKS, plan);
}

wf_status wf_gpu_plan_groups(wf_device *device, wf_group_key key, wf_gpu_plan *plan) {
    wf_kernel *kernel;
    const wf_status status = find_group_kernel(device, key, &kernel);
    return status ? status : make_plan(device, kernel, WF_FAST_THREADS, 0, UINT32_MAX, plan);
}

/* Whether a call for these parts, alone or with other statistics, can come to that family. */
static bool may_use_family(int family, uint32_t parts) {
    if (family == WF_FAMILY_SUMS) return parts == WF_PART_SUM;
    if (family == WF_FAMILY_PRODUCTS) return parts == WF_PART_SQUARES || parts == WF_PART_DOT;
    return family == WF_FAMILY_STATS || family == wf_family_for(parts, 1);
}

/* kernels/fast/totals.cuh has the reasons for these conditions. */
int wf_gpu_typed_family(const wf_task *task, const wf_group_params *params) {
    const wf_type type = task->map ? task->map_type : task->operand[WF_X].type;
    const bool is_interval = wf_type_is_floating(type) && wf_type_size(type) < sizeof(double);
    /* See tries_floats, in kernels/fast/moments.cuh. */
    if (is_interval && params->has_slow_doubles && params->parts & WF_PART_SQUARES &&
        task->count > WF_LONGEST_SHORT_GROUP)
        return WF_FAMILY_STATS;
    if (params->outputs == 1 && task->count <= INT32_MAX && (params->is_narrow || !is_interval))
        for (int family = WF_FAMILY_SUMS; family <= WF_FAMILY_PRODUCTS; family++)
            if (may_use_family(family, params->parts) &&
                params->output[0].spec.formula.is_root <= (params->parts == WF_PART_SQUARES))
                return family;
    return wf_family_for(params->parts, params->outputs);
}

static wf_status load_group_kernels(wf_device *device, wf_type type, uint32_t operands,
                                    uint32_t parts) {
    wf_status status = WF_OK;
    for (int family = 0; family < WF_FAMILIES; family++)
        for (int layout = 0; layout < WF_LAYOUTS && !status; layout++) {
            const wf_group_key key = {family, layout, .type = type, .operands = operands};
            wf_kernel *kernel;
            if (may_use_family(family, parts) && group_image(key))
                status = find_group_kernel(device, key, &kernel);
        }
    return status;
}

wf_status wf_gpu_load_kernels(wf_device *device, wf_type type, uint32_t parts) {
    const uint32_t operands = parts & WF_PART_DOT ? 2 : 1;
    wf_kernel *kernel;
    wf_status status = wf_gpu_finish_kernel(device, &kernel);
    if (!status) status = wf_gpu_offsets_kernel(device, &kernel);
    if (!status && operands > 1) status = load_keyed_kernels(device, WF_NO_TYPE, 1);
    for (int is_typed = 0; is_typed < 2 && !status; is_typed++) {
        const wf_aggregate_key key = {.type = is_typed ? type : WF_NO_TYPE, .operands = operands};
        wf_gpu_plan plan;
        status = wf_gpu_plan_aggregate(device, key, &plan);
        for (int is_short = 0; is_short <= is_typed && !status; is_short++)
            if (wf_gpu_has_exact_kernel(key))
                status = wf_gpu_exact_kernel(device, key, is_short, &kernel);
        if (!status) status = load_group_kernels(device, key.type, operands, parts);
        if (!status) status = load_keyed_kernels(device, key.type, operands);
    }
    return status;
}

/* ---- Grids ----------------------------------------------------------------------------------- */

wf_status wf_gpu_shape_tiles(const wf_gpu_plan *plan, uint64_t count, uint64_t tiles,
                             wf_launch *launch) {
    /* With fewer warps, a block is slow to merge its table's rows. */
    enum { FEWEST_WARPS = 4 };
    /* A quarter of the limit: tiles are not dealt out quite evenly, and products of 64-bit integers
     * need a bit more. No real GPU has this much memory. */
    const uint64_t most = (uint64_t)plan->blocks * plan->threads * (WF_MAX_ELEMENTS_PER_THREAD / 4);
    if (count > most)
        return wf_fail(WF_ERROR_ARGUMENT,
                       "%" PRIu64 " elements are more than this device takes at once (%" PRIu64 ")",
                       count, most);
    /* A short array is spread over the multiprocessors in small blocks. */
    const uint64_t spread = wf_larger(wf_divide_up(tiles, plan->multiprocessors), FEWEST_WARPS);
    const uint64_t warps = wf_smaller(spread, plan->threads / WF_WARP);
    launch->block[0] = (uint32_t)warps * WF_WARP;
    launch->grid[0] = (uint32_t)wf_smaller(wf_divide_up(wf_larger(tiles, 1), warps), plan->blocks);
    return WF_OK;
}

wf_status wf_gpu_shape_sum(const wf_gpu_plan *plan, wf_type type, uint64_t count,
                           wf_launch *launch) {
    const wf_sum_policy *policy = wf_sum_policy_for(type);
    const uint64_t tile_bytes = (uint64_t)policy->loads * WF_WARP * WF_VECTOR_BYTES;
    const uint64_t tiles = wf_divide_up(count * wf_types[type].bytes, tile_bytes);
    const wf_status status = wf_gpu_shape_tiles(plan, count, tiles, launch);
    if (!status) launch->shared_bytes = sum_table_bytes(policy, launch->block[0]);
    return status;
}

/* ---- Parameters ------------------------------------------------------------------------------ */

_Static_assert((int)WF_KERNEL_SCALARS == WF_MAX_SCALARS && (int)WF_KERNEL_RANK == WF_MAX_RANK &&
                   (int)WF_KERNEL_OUTPUTS == WF_MAX_STATISTICS && (int)WF_KERNEL_MASK == WF_MASK,
               "kernels can't include the public header");

bool wf_gpu_indices_rise(const wf_task *task) {
    uint64_t inner_span = 0;
    for (uint32_t d = task->rank; d--;) {
        if (task->dimension[d].index_stride < inner_span) return false;
        inner_span += (task->dimension[d].extent - 1) * task->dimension[d].index_stride;
    }
    return true;
}

/* The bits that the magnitude of an integer operand may have. */
static uint32_t magnitude_bits(const wf_task *task, int o) {
    return task->is_bool[o] ? 1 : 8 * wf_type_size(task->operand[o].type);
}

bool wf_gpu_can_fail(const wf_task *task, const wf_result_spec *spec) {
    const wf_formula formula = spec->formula;
    const wf_format format = spec->format, element = wf_format_of(task->operand[WF_X].type);
    const bool may_be_empty = !task->count || task->skip_nan || task->operand[WF_MASK].data;
    if (wf_is_ordering(formula) && may_be_empty && !spec->has_if_empty) return true;
    if (format.precision) return false;
    if (formula.kind == WF_KIND_COUNT || formula.kind == WF_KIND_INDEX) return format.bytes < 8;
    if (task->map || element.precision || wf_is_fractional(formula)) return true;
    if (formula.kind == WF_KIND_EXTREME)
        return format.bytes != element.bytes || format.is_signed != element.is_signed;
    uint32_t bits = 64 - (uint32_t)wf_leading_zeros(task->count | 1) + format.is_signed +
                    (uint32_t)wf_power_of_x(formula.moment) * magnitude_bits(task, WF_X);
    bool may_be_negative = element.is_signed;
    if (wf_power_of_y(formula.moment)) {
        bits += (uint32_t)wf_power_of_y(formula.moment) * magnitude_bits(task, WF_Y);
        may_be_negative |= wf_format_of(task->operand[WF_Y].type).is_signed;
    }
    return bits > 8 * (uint32_t)format.bytes || (may_be_negative && !format.is_signed);
}

void wf_gpu_describe_scalars(const wf_task *task, wf_kernel_scalars *scalars) {
    if (!task->map) return;
    if (task->map_type == WF_F64) {
        memcpy(scalars->as_double, task->scalars, sizeof task->scalars);
        return;
    }
    /* A subnormal float must not be flushed on the way. */
    const wf_float_mode mode = wf_float_mode_enter_default();
    const volatile double *from = task->scalars;
    volatile float *to = scalars->as_float;
    for (int i = 0; i < WF_MAX_SCALARS; i++) to[i] = (float)from[i];
    wf_float_mode_restore(mode);
}

void wf_gpu_describe_input(const wf_task *task, wf_strided_input *input) {
    *input = (wf_strided_input){.is_bool = {task->is_bool[WF_X], task->is_bool[WF_Y]},
                                .count = task->count};
    for (int o = 0; o < WF_OPERANDS; o++) {
        input->data[o] = task->operand[o].data;
        if (task->operand[o].type) input->format[o] = wf_format_of(task->operand[o].type);
    }
    wf_gpu_describe_shape(input, task->dimension, task->rank, &input->shape);
}

void wf_gpu_describe_shape(const wf_strided_input *input, const wf_dimension *dimensions,
                           uint32_t rank, wf_kernel_shape *shape) {
    shape->rank = rank;
    for (uint32_t d = 0; d < rank; d++) {
        const wf_dimension *from = &dimensions[rank - 1 - d];
        wf_kernel_dimension *to = &shape->dimension[d];
        *to = (wf_kernel_dimension){.extent = from->extent, .index_stride = from->index_stride};
        for (int o = 0; o < WF_OPERANDS; o++)
            to->bytes[o] = (int64_t)((uint64_t)from->stride[o] * (uint64_t)input->format[o].bytes);
    }
}

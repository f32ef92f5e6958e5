#include "map/map.h"

#include <stdlib.h>

#include "core/status.h"
#include "map/tree.h"

static void note_inputs(wf_map *map, const wf_map_step *step) {
    for (int i = 0; i < wf_map_arity(step->op); i++) {
        const wf_map_value *value = &step->operand[i];
        map->uses_x |= value->kind == WF_MAP_X;
        map->uses_y |= value->kind == WF_MAP_Y;
        if (value->kind == WF_MAP_SCALAR && value->index >= map->scalar_count)
            map->scalar_count = value->index + 1;
    }
}

static wf_status build(wf_map_tree *tree, wf_map **result) {
    wf_map *map = calloc(1, sizeof *map + tree->count * sizeof *map->step);
    if (!map) return wf_fail(WF_ERROR_MEMORY, "out of host memory");
    map->step_count = tree->count;
    wf_map_schedule(tree, map->step);
    for (uint32_t i = 0; i < map->step_count; i++) note_inputs(map, &map->step[i]);
    wf_map_write_source(map, WF_F32, &map->f32_source);
    wf_map_write_source(map, WF_F64, &map->f64_source);
    wf_status status = wf_buffer_status(&map->f32_source);
    if (!status) status = wf_buffer_status(&map->f64_source);
    if (status)
        wf_map_destroy(map);
    else
        *result = map;
    return status;
}

wf_status wf_map_create(const char *text, wf_map **map) {
    if (!map) return wf_fail(WF_ERROR_ARGUMENT, "the place for the map is NULL");
    if (!text) return wf_fail(WF_ERROR_ARGUMENT, "the map's text is NULL");
    wf_map_tree tree;
    wf_status status = wf_map_parse(text, &tree);
    if (status) return status;
    status = build(&tree, map);
    free(tree.node);
    return status;
}

void wf_map_destroy(wf_map *map) {
    if (!map) return;
    wf_buffer_free(&map->f32_source);
    wf_buffer_free(&map->f64_source);
    free(map);
}

int32_t wf_map_uses_y(const wf_map *map) {
    return map && map->uses_y;
}

uint32_t wf_map_scalar_count(const wf_map *map) {
    return map ? map->scalar_count : 0;
}

const char *wf_map_source(const wf_map *map, wf_type map_type) {
    return wf_buffer_text(map_type == WF_F32 ? &map->f32_source : &map->f64_source);
}

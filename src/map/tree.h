/* A map's syntax tree, which parse.c makes from the text, and map.c turns into steps. */
#ifndef WF_MAP_TREE_H
#define WF_MAP_TREE_H

#include "map/map.h"

/* In a tree, a result is named by the index of its node, which comes before its user's. */
typedef struct wf_map_node {
    wf_map_op op;
    wf_map_value operand[WF_MAP_MAX_OPERANDS];
    uint32_t size;             /* of its subtree, in nodes */
    uint32_t first_step, slot; /* 0 until it is scheduled */
} wf_map_node;

typedef struct wf_map_tree {
    wf_map_node *node; /* the last is the root */
    uint32_t count;
} wf_map_tree;

/* A syntax error gives WF_ERROR_ARGUMENT. On success the tree has a node or more, and the caller
 * frees tree->node. */
wf_status wf_map_parse(const char *text, wf_map_tree *tree);

#endif

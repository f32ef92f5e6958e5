/* Making a task's shape simple. */
#ifndef WF_API_SHAPE_H
#define WF_API_SHAPE_H

#include "core/task.h"

/* Turns any dimensions, none of them empty, into those that core/task.h promises. */
void wf_simplify(wf_task *task);

#endif

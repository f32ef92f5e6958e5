/* CUDA's device language, for a C++17 compiler. Everything in it has internal linkage, and none of
 * it needs the C++ runtime. */
#ifndef WF_EMULATOR_DEVICE_PRELUDE_H
#define WF_EMULATOR_DEVICE_PRELUDE_H

#define WF_EMULATED 1

/* Kernels are included inside a namespace, where these can't be read for the first time. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "atomics.h"
#include "conversions.h"
#include "floats.h"
#include "functions.h"
#include "integers.h"
#include "language.h"
#include "library.h"
#include "loads.h"
#include "sync.h"
#include "vectors.h"

/* The standard headers spell the attribute __noinline__ too: this must follow them. */
#define __noinline__ __attribute__((noinline))

#endif

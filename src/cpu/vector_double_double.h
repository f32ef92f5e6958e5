/* Bounded double-doubles, one in each lane of the vectors being compiled for. */
#ifndef WF_CPU_VECTOR_DOUBLE_DOUBLE_H
#define WF_CPU_VECTOR_DOUBLE_DOUBLE_H

#include "cpu/vector_functions.h"

typedef vector_f64 wf_real;
typedef vector_u64 wf_word;
typedef vector_i64 wf_mask;
#define wf_any vector_any
#define wf_sqrt vector_root
#define wf_fma vector_multiply_add
#define WF_HAS_FMA HAS_FMA

#include "exact/double_double.h"

#endif

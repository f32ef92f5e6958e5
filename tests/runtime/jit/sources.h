/* Sources that the tests of both compilers share. */
#ifndef WF_TESTS_RUNTIME_COMPILE_SOURCES_H
#define WF_TESTS_RUNTIME_COMPILE_SOURCES_H

#include "os/files.h"

extern const wf_file wf_files_test_module[]; /* module.cu alone */
extern const wf_file wf_files_kernels[];     /* the library's own */

#define MODULE_INSTANCE "scale<int, 5>"

/* The sum kernel for a signed type. An integer has a precision of 0. */
#define SUM_SOURCE(bytes, precision, exponent_bits)                                                \
    "#define WF_ELEMENT_BYTES " #bytes "\n#define WF_ELEMENT_PRECISION " #precision                \
    "\n#define WF_ELEMENT_EXPONENT_BITS " #exponent_bits                                           \
    "\n#define WF_ELEMENT_IS_SIGNED 1\n#include \"gpu/kernels/sum/sum.cu\"\n"

#endif

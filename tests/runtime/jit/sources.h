/* Sources that the tests of both compilers share. */
#ifndef WF_TESTS_RUNTIME_COMPILE_SOURCES_H
#define WF_TESTS_RUNTIME_COMPILE_SOURCES_H

#include "os/files.h"

extern const wf_file wf_files_test_module[]; /* module.cu alone */
extern const wf_file wf_files_kernels[];     /* the library's own */

#define MODULE_INSTANCE "scale<int, 5>"

#define SUM_SOURCE(kind, bits)                                                                     \
    "#define ELEMENT_KIND KIND_" #kind "\n#define ELEMENT_BITS " #bits                             \
    "\n#include \"gpu/kernels/sum.cu\"\n"

#endif

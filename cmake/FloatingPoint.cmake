# Exact results need IEEE 754 arithmetic as it is written. These options come after those of CFLAGS
# and of a parent project, and undo theirs. src/core/freestanding.h refuses what comes later still.

# Without SHELL:, CMake would drop an option of ours that a parent had already given and overridden.
set(strict_math -fno-fast-math -ffp-contract=off)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND strict_math -fno-single-precision-constant)
  if(CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 10)
    list(APPEND strict_math -fno-allow-store-data-races) # -Ofast allows them
  endif()
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)")
  list(APPEND strict_math -mfpmath=sse)
endif()
list(JOIN strict_math " " strict_math)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${strict_math}>")

# Linking with fast math adds code that flushes subnormals in every process that loads the library.
# Only a later -O cancels -Ofast.
add_link_options("SHELL:-O3 -fno-fast-math -fno-unsafe-math-optimizations")

# Each overrides its part of --use_fast_math, wherever that stands.
set(WARPFOLD_NVCC_STRICT_MATH --fmad=false --ftz=false --prec-div=true --prec-sqrt=true)

# A prefix for nvcc's command. NVCC_APPEND_FLAGS comes after the command line, and nvcc has no macro
# by which a source could refuse what it says, so our options go at its end.
list(JOIN WARPFOLD_NVCC_STRICT_MATH " " strict_math)
set(WARPFOLD_NVCC_LAUNCHER
  sh -c "NVCC_APPEND_FLAGS=\"$NVCC_APPEND_FLAGS ${strict_math}\" exec \"$@\"" sh)

target_sources(warpfold_objects PRIVATE add.c chunks.c inexact.c kernels.c numbers.c reduce.c tiles.c walk.c)
target_sources(warpfold_objects PRIVATE batch.c groups.c lanes.c quick.c stage.c sweep.c aggregates.c)
# Only in ISO C does GCC show a late -ffp-contract=fast to the check in core/freestanding.h.
set_source_files_properties(kernels.c TARGET_DIRECTORY warpfold_objects PROPERTIES
  COMPILE_OPTIONS -std=c11)

if(NOT WARPFOLD_CPU_VECTORS)
  set(WARPFOLD_CPU_TIERS portable CACHE INTERNAL "")
  target_compile_definitions(warpfold_objects PRIVATE WF_PORTABLE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  set(WARPFOLD_CPU_TIERS portable neon CACHE INTERNAL "")
else()
  set(WARPFOLD_CPU_TIERS portable avx2 avx512 CACHE INTERNAL "")
endif()
# What os/tier.c checks for before it allows a tier.
set(WARPFOLD_CPU_FLAGS_avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 CACHE INTERNAL "")
set(WARPFOLD_CPU_FLAGS_avx512 ${WARPFOLD_CPU_FLAGS_avx2}
  -mavx512f -mavx512dq -mavx512bw -mavx512vl CACHE INTERNAL "")

# A target compiles a file only once, so each use of a template gets a file that includes it.
function(warpfold_cpu_template template)
  foreach(tier ${WARPFOLD_CPU_TIERS})
    foreach(type ${ARGN})
      string(TOUPPER "WF_COMPILE_${type};WF_COMPILE_${tier}" definitions)
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${template}_${type}_${tier}.c)
      file(CONFIGURE OUTPUT ${source} CONTENT
        "#include \"cpu/${template}_tmpl.c\"\n")
      target_sources(warpfold_objects PRIVATE ${source})
      set_source_files_properties(${source} TARGET_DIRECTORY warpfold_objects PROPERTIES
        COMPILE_OPTIONS "${WARPFOLD_CPU_FLAGS_${tier}}"
        COMPILE_DEFINITIONS "${definitions};WF_KERNEL_SUFFIX=${type}_${tier}")
    endforeach()
  endforeach()
endfunction()

warpfold_cpu_template(sum_integer i8 i16 i32 i64 u8 u16 u32 u64)
warpfold_cpu_template(sum_float f16 bf16 f32 f64)
target_sources(warpfold_objects PRIVATE map.c)
warpfold_cpu_template(map f32 f64)
warpfold_cpu_template(products_integer i8 i16 i32 i64 u8 u16 u32 u64)
warpfold_cpu_template(products_float f16 bf16 f32 f64)
warpfold_cpu_template(extremes i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64)
warpfold_cpu_template(widen i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64)
warpfold_cpu_template(lanes_sum f32 f64)
warpfold_cpu_template(lanes_extreme f32 f64)
warpfold_cpu_template(lanes_finish f64)

target_sources(warpfold_objects PRIVATE
  batch.c fast_path.c fast_plan.c groups.c reduce.c rounding.c rounds.c scalar.c schedule.c
  staging.c tiles.c kernels/table.c
  keyed/blocks.c keyed/cells.c keyed/exact.c keyed/keyed.c keyed/keys.c keyed/layout.c keyed/read.c)
# Only in ISO C does GCC show a late -ffp-contract=fast to the check in core/freestanding.h.
set_source_files_properties(kernels/table.c TARGET_DIRECTORY warpfold_objects PROPERTIES
  COMPILE_OPTIONS -std=c11)

if(NOT WARPFOLD_CPU_VECTORS)
  set(WARPFOLD_CPU_TIERS portable CACHE INTERNAL "")
  target_compile_definitions(warpfold_objects PRIVATE WF_PORTABLE_ONLY)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  set(WARPFOLD_CPU_TIERS portable neon CACHE INTERNAL "")
else()
  set(WARPFOLD_CPU_TIERS portable avx2 avx512 CACHE INTERNAL "")
endif()
# What os/machine.c checks for before it allows a tier.
set(WARPFOLD_CPU_FLAGS_avx2 -mavx2 -mfma -mf16c -mbmi -mbmi2 CACHE INTERNAL "")
set(WARPFOLD_CPU_FLAGS_avx512 ${WARPFOLD_CPU_FLAGS_avx2}
  -mavx512f -mavx512dq -mavx512bw -mavx512vl CACHE INTERNAL "")

# The templates in kernels/ that a type has. kernels/table.c lists the same kernels.
function(warpfold_cpu_templates type result)
  if(type IN_LIST WARPFOLD_FLOATING_TYPES)
    set(templates sum_float products_float extremes convert groups_float plain_rows)
  else()
    set(templates integer extremes convert)
  endif()
  # These serve every type of the unsigned one's size.
  if(type MATCHES "^u")
    list(APPEND templates groups_integer groups_extremes)
  endif()
  if(type MATCHES "^f(32|64)$")
    list(APPEND templates map)
  endif()
  if(type STREQUAL f64)
    list(APPEND templates groups_flush groups_finish bins)
  endif()
  set(${result} ${templates} PARENT_SCOPE)
endfunction()

# One generated file for each type and tier includes all of its templates, so that the headers of
# the intrinsics are read once. The slowest to compile come first.
set(types ${WARPFOLD_ELEMENT_TYPES})
list(REVERSE types)
foreach(type IN LISTS types)
  warpfold_cpu_templates(${type} templates)
  list(TRANSFORM templates REPLACE ".+" "#include \"cpu/kernels/\\0_tmpl.c\"\n")
  list(JOIN templates "" text)
  warpfold_type_definitions(${type} definitions)
  # The integers' loops are so short that one which straddles two cache lines is a fifth slower.
  set(alignment "")
  if(type IN_LIST WARPFOLD_INTEGER_TYPES)
    set(alignment -falign-loops=64)
  endif()
  foreach(tier IN LISTS WARPFOLD_CPU_TIERS)
    string(TOUPPER ${tier} TIER)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/kernels_${type}_${tier}.c)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text}")
    target_sources(warpfold_objects PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY warpfold_objects PROPERTIES
      COMPILE_OPTIONS "${WARPFOLD_CPU_FLAGS_${tier}};${alignment}"
      COMPILE_DEFINITIONS
        "${definitions};WF_COMPILE_${TIER};WF_TIER=WF_TIER_${TIER};WF_TIER_NAME=${tier}")
  endforeach()
endforeach()

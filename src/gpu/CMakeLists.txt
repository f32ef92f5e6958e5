target_sources(warpfold_objects PRIVATE batch.c describe.c fit.c group_kernels.c group_plan.c groups.c
  plan.c reduce.c sum.c variant.c workspace.c)

function(warpfold_element type definitions)
  string(REGEX MATCH "([a-z]+)([0-9]+)" _ ${type})
  set(${definitions} ELEMENT_KIND=KIND_${CMAKE_MATCH_1} ELEMENT_BITS=${CMAKE_MATCH_2} PARENT_SCOPE)
endfunction()

# An aggregate kernel takes one operand, or the two of a dot.
function(warpfold_aggregate_images name)
  foreach(operands 1 2)
    warpfold_kernel_image(warpfold_objects aggregate_${name}_${operands} SOURCE kernels/aggregate.cu
      KERNELS wf_aggregate_kernel DEFINES OPERANDS=${operands} ${ARGN})
  endforeach()
endfunction()

foreach(type i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64)
  warpfold_element(${type} element)
  warpfold_kernel_image(warpfold_objects sum_${type} SOURCE kernels/sum.cu KERNELS wf_sum_kernel
    DEFINES ${element})
  warpfold_aggregate_images(${type} ${element})
endforeach()
warpfold_aggregate_images(strided STRIDED=1)
warpfold_kernel_image(warpfold_objects answer SOURCE kernels/answer.cu KERNELS wf_answer_kernel)

# The kernels for many outputs. The sources ANY1 and ANY2 take any one or two operands; the others
# are there for speed alone, and each costs build time. group_images.h lists them for the host.
function(warpfold_group_images families sources layouts)
  foreach(source IN LISTS sources)
    if(source MATCHES "ANY(.)")
      set(definitions STRIDED=1 OPERANDS=${CMAKE_MATCH_1})
    else()
      string(TOLOWER ${source} type)
      warpfold_element(${type} definitions)
      list(APPEND definitions OPERANDS=1)
    endif()
    foreach(family IN LISTS families)
      foreach(layout IN LISTS layouts)
        warpfold_kernel_image(warpfold_objects ${family}_${source}_${layout}
          SOURCE kernels/groups/groups.cu KERNELS wf_groups_kernel
          DEFINES FAMILY=FAMILY_${family} LAYOUT=LAYOUT_${layout} ${definitions})
        string(APPEND group_images "IMAGE(${family}, ${source}, ${layout})\n")
      endforeach()
    endforeach()
  endforeach()
  set(group_images "${group_images}" PARENT_SCOPE)
endfunction()

warpfold_group_images("MOMENTS;EXACT" "ANY1;ANY2" "AXES;SEGMENTS")
warpfold_group_images(EXTREMES "ANY1;F32;F64" "AXES;SEGMENTS")
warpfold_group_images("SUMS;MOMENTS" "F32;F64" "AXES;SHORT_ROWS;SEGMENTS")
warpfold_group_images("SUMS;MOMENTS;EXTREMES" "F16;BF16" AXES)
warpfold_group_images(SUMS "F16;BF16;F32;F64" MASKED_AXES)
file(CONFIGURE OUTPUT group_images.h CONTENT "${group_images}")
set_source_files_properties(group_kernels.c TARGET_DIRECTORY warpfold_objects
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
warpfold_kernel_image(warpfold_objects offsets SOURCE kernels/groups/check_offsets.cu
  KERNELS wf_offsets_kernel)

# Maps are fused into these sources at run time.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernels/* ../exact/*.h ../core/freestanding.h ../core/spec.h)
warpfold_embed_files(warpfold_objects kernels BASE .. FILES ${sources})

target_sources(warpfold_objects PRIVATE groups.c plan.c reduce.c workspace.c)

# Maps are fused into these sources at run time.
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS
  kernels/* ../exact/*.h ../core/freestanding.h ../core/spec.h)
warpfold_embed_files(warpfold_objects kernels BASE .. FILES ${kernel_files})

# Builds kernels/<source> for an element type, or with `generic` for types found at run time. Any
# further arguments are definitions.
function(warpfold_gpu_image name source kernels type)
  if(NOT type STREQUAL generic)
    warpfold_type_definitions(${type} element)
  endif()
  warpfold_kernel_image(warpfold_objects ${name} SOURCE kernels/${source} KERNELS ${kernels}
    DEFINES ${element} ${ARGN} DEPENDS ${kernel_files})
endfunction()

# ---- Whole arrays ----

function(warpfold_aggregate_images name type)
  foreach(operands 1 2)
    warpfold_gpu_image(aggregate_${name}_${operands} aggregate/aggregate.cu wf_aggregate_kernel
      ${type} OPERANDS=${operands})
  endforeach()
endfunction()

# Each floating type has images of its own. The integer types of one size share theirs.
set(built "")
foreach(type IN LISTS WARPFOLD_ELEMENT_TYPES)
  set(name ${type})
  if(type IN_LIST WARPFOLD_INTEGER_TYPES)
    math(EXPR bits "8 * ${WARPFOLD_TYPE_${type}_BYTES}")
    set(name int${bits})
  endif()
  string(APPEND array_images " \\\n  X(${WARPFOLD_TYPE_${type}_CONSTANT}, ${name})")
  if(NOT name IN_LIST built)
    list(APPEND built ${name})
    warpfold_gpu_image(sum_${name} sum/sum.cu wf_sum_kernel ${type})
    warpfold_aggregate_images(${name} ${type})
  endif()
endforeach()
warpfold_aggregate_images(generic generic)
warpfold_gpu_image(finish aggregate/finish.cu wf_finish_kernel generic)

# ---- Groups ----

# Builds an image of each family, with a kernel for each layout (see kernels/params.h), and lists
# them for images.h. Layouts share an image because the compilers take long to start.
function(warpfold_group_images type operands families)
  set(constant ${WARPFOLD_TYPE_${type}_CONSTANT})
  if(type STREQUAL generic)
    set(constant WF_NO_TYPE)
  endif()
  foreach(family IN LISTS families)
    string(TOLOWER groups_${family}_${type}_${operands} name)
    set(kernels "")
    set(definitions "")
    foreach(layout IN LISTS ARGN)
      string(TOLOWER wf_${layout}_kernel kernel)
      list(APPEND kernels ${kernel})
      list(APPEND definitions WITH_${layout})
      string(APPEND group_images
        " \\\n  X(${name}, WF_FAMILY_${family}, WF_LAYOUT_${layout}, ${constant}, ${operands})")
    endforeach()
    warpfold_gpu_image(${name} groups/groups.cu "${kernels}" ${type} OPERANDS=${operands}
      FAMILY=WF_FAMILY_${family} ${definitions})
  endforeach()
  set(group_images "${group_images}" PARENT_SCOPE)
endfunction()

# The generic kernels can do everything. Two operands make a dot, which has no extremes.
warpfold_group_images(generic 1 "MOMENTS;EXTREMES;STATS;EXACT" AXES SEGMENTS)
warpfold_group_images(generic 2 "MOMENTS;EXACT" AXES SEGMENTS)

# The typed ones are there for speed alone, and each costs build time.
foreach(type IN LISTS WARPFOLD_FLOATING_TYPES)
  if(WARPFOLD_TYPE_${type}_BYTES LESS 4)
    warpfold_group_images(${type} 1 SUMS AXES MASKED_AXES)
    warpfold_group_images(${type} 1 "MOMENTS;EXTREMES;STATS" AXES)
  else()
    warpfold_group_images(${type} 1 SUMS AXES MASKED_AXES SHORT_ROWS SEGMENTS)
    warpfold_group_images(${type} 1 MOMENTS AXES SHORT_ROWS SEGMENTS)
    warpfold_group_images(${type} 1 "EXTREMES;STATS" AXES SEGMENTS)
  endif()
endforeach()
warpfold_gpu_image(offsets groups/offsets.cu wf_offsets_kernel generic OPERANDS=1)

file(CONFIGURE OUTPUT images.h CONTENT
  "#define WF_ARRAY_IMAGES(X)${array_images}\n\n#define WF_GROUP_IMAGES(X)${group_images}\n")
set_source_files_properties(plan.c TARGET_DIRECTORY warpfold_objects
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

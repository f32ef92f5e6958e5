set(WARPFOLD_CCCL "" CACHE PATH
  "A folder with cub/, thrust/ and cuda/ to use instead of the toolkit's; gpu_to_gpu needs 3.1")
if(WARPFOLD_CCCL AND NOT EXISTS ${WARPFOLD_CCCL}/cub/version.cuh)
  message(FATAL_ERROR "WARPFOLD_CCCL is ${WARPFOLD_CCCL}, which has no cub/version.cuh")
endif()

# warpfold_gpu_bench(NAME [LINK FLAG...]): nvcc builds NAME.cu into bench_gpu_NAME.
function(warpfold_gpu_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/bench_gpu_${name})
  set(flags ${WARPFOLD_NVCC_FLAGS})
  # The peers get the flags that their users would give them, for this GPU alone.
  list(FILTER flags EXCLUDE REGEX "code=compute")
  list(TRANSFORM flags REPLACE "compute_75,code=sm_(.*)" "compute_\\1,code=sm_\\1")
  if(WARPFOLD_CCCL)
    list(APPEND flags -I${WARPFOLD_CCCL})
  endif()
  add_custom_command(OUTPUT ${program}
    COMMAND ${WARPFOLD_NVCC} ${flags} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu $<TARGET_FILE:warpfold_samples>
      $<TARGET_FILE:warpfold_static> ${arg_LINK} -o ${program}
    DEPENDS ${name}.cu cub_sum.cuh harness.cuh statistics.cuh warpfold_samples warpfold_static
      ${PROJECT_SOURCE_DIR}/include/warpfold_device.cuh
    COMMENT "Building the GPU benchmark ${name}" VERBATIM)
  add_custom_target(gpu_bench_${name} ALL DEPENDS ${program})
endfunction()

if(WARPFOLD_HAVE_NVCC)
  warpfold_gpu_bench(sum)
  warpfold_gpu_bench(stats)
  warpfold_gpu_bench(extremes)
  warpfold_gpu_bench(groups)
  warpfold_gpu_bench(atomic)
  warpfold_gpu_bench(products LINK -lcublas)
endif()

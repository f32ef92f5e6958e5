add_library(warpfold_test_child STATIC child.c)
target_link_libraries(warpfold_test_child PUBLIC warpfold_test_support)

warpfold_test(runtime_devices test_devices.c)
warpfold_test(tier test_tier.c)
warpfold_test(runtime_memory test_memory.c)

add_library(warpfold_test_kernels STATIC)
warpfold_kernel_image(warpfold_test_kernels runtime SOURCE kernels.cu KERNELS mark relay)
warpfold_test(runtime_kernels test_kernels.c LIBRARIES warpfold_test_kernels)
warpfold_test(runtime_failures test_failures.c LIBRARIES warpfold_test_kernels warpfold_test_child)

# Two stand-ins for libcuda.so.1; the second lacks a symbol. Only test_runtime_loader finds them,
# through an RPATH, which comes before LD_LIBRARY_PATH and so before any real driver.
set(fakes ${CMAKE_CURRENT_BINARY_DIR}/fakes)
foreach(fake cuda cuda_incomplete)
  add_library(fake_${fake} MODULE fake_cuda/fake.c fake_cuda/rest.c)
  target_include_directories(fake_${fake} PRIVATE
    .. ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_options(fake_${fake} PRIVATE LINKER:-soname,libcuda.so.1)
  set_target_properties(fake_${fake} PROPERTIES
    OUTPUT_NAME ${fake} SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${fakes})
endforeach()
target_link_options(fake_cuda_incomplete PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/fake_cuda/incomplete.map)

warpfold_test(runtime_loader test_loader.c LIBRARIES warpfold_test_child ${CMAKE_DL_LIBS})
add_dependencies(test_runtime_loader fake_cuda fake_cuda_incomplete)
set_property(TARGET test_runtime_loader APPEND PROPERTY BUILD_RPATH $ORIGIN/fakes)
target_link_options(test_runtime_loader PRIVATE LINKER:--disable-new-dtags)
target_compile_definitions(test_runtime_loader PRIVATE
  $<TARGET_PROPERTY:warpfold_objects,COMPILE_DEFINITIONS>)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  warpfold_test(runtime_cuda_header test_cuda_header.cpp)
  target_include_directories(test_runtime_cuda_header SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  message(STATUS "No CUDA toolkit: the driver table is not checked against cuda.h")
endif()

add_library(emu_test_kernels OBJECT harness.c)
target_include_directories(emu_test_kernels PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(emu_test_kernels PRIVATE PkgConfig::CMOCKA)
warpfold_kernel_image(emu_test_kernels emu_threads SOURCE threads.cu KERNELS
  coordinates barriers early_exits shuffles votes divergence reductions active_masks spinning
  registers)
warpfold_kernel_image(emu_test_kernels emu_intrinsics SOURCE intrinsics.cu KERNELS
  bits products extremes conversions vectors atomics contend directed_sums)
warpfold_kernel_image(emu_test_kernels emu_faults SOURCE faults.cu KERNELS
  traps deadlocks mismatches omits_itself misaligns writes_shared writes_global recurses)
foreach(factor 2 3)
  warpfold_kernel_image(emu_test_kernels emu_times${factor} SOURCE scale.cu KERNELS scale
    DEFINES FACTOR=${factor})
endforeach()

foreach(name language driver launch faults)
  warpfold_test(emu_${name} test_${name}.c LIBRARIES emu_test_kernels)
endforeach()
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(test_emu_launch PRIVATE UNDER_QEMU)
endif()

warpfold_test(emu_translate jit/test_translate.c)
warpfold_test(compile_host jit/test_host.c LIBRARIES ${CMAKE_DL_LIBS})

# These run the machine's own compiler, whose output a cross build can't load.
if(NOT CMAKE_CROSSCOMPILING)
  foreach(name check lockstep)
    warpfold_test(emu_${name} checker/test_${name}.c checker/planted.c harness.c ../runtime/child.c)
    target_compile_definitions(test_emu_${name} PRIVATE
      PLANTED_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/checker")
    set_tests_properties(emu_${name} PROPERTIES
      ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endforeach()
endif()

if(CMAKE_BUILD_TYPE STREQUAL Debug AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME emu_debugger COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/debugger.sh
    $<TARGET_FILE:test_emu_launch> ${CMAKE_CURRENT_SOURCE_DIR}/scale.cu)
  set_tests_properties(emu_debugger PROPERTIES SKIP_RETURN_CODE 77)
endif()

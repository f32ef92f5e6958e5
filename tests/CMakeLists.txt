find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Test programs can be carried to a machine that has a GPU but no test libraries: MPFR is linked
# from its archive, and cmocka, which Debian ships only shared, is found in this folder's lib/.
find_library(MPFR_LIBRARY NAMES libmpfr.a mpfr REQUIRED)
find_library(GMP_LIBRARY NAMES libgmp.a gmp REQUIRED)
set(carried_libraries ${CMAKE_CURRENT_BINARY_DIR}/lib)
list(GET CMOCKA_LINK_LIBRARIES 0 cmocka_library)
if(EXISTS ${cmocka_library}.0)
  configure_file(${cmocka_library}.0 ${carried_libraries}/libcmocka.so.0 COPYONLY)
endif()
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)

function(warpfold_carry_libraries target)
  file(RELATIVE_PATH to_libraries ${CMAKE_CURRENT_BINARY_DIR} ${carried_libraries})
  set_target_properties(${target} PROPERTIES BUILD_RPATH $ORIGIN/${to_libraries})
endfunction()

# In a build without the emulator, a case that only opens it is skipped. A program that includes its
# headers is not built, and neither are the folders whose scripts lean on `--device emu`.
set(left_out_folders "")
if(NOT WARPFOLD_EMULATOR)
  set(left_out_folders emulator cli abi web threads desktop examples mpi fortran install docs)
endif()

function(warpfold_disable_if_emulated name)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} includes REGEX "^#include \"emulator/")
    if(includes)
      set_target_properties(test_${name} PROPERTIES EXCLUDE_FROM_ALL ON)
      set_tests_properties(${name} PROPERTIES DISABLED ON)
    endif()
  endforeach()
endfunction()

# warpfold_test(NAME SOURCE... [LIBRARIES ...]): a cmocka program that sees the library's insides.
function(warpfold_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(test_${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} warpfold_test_support)
  warpfold_carry_libraries(test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  if(NOT WARPFOLD_EMULATOR)
    warpfold_disable_if_emulated(${name} ${arg_UNPARSED_ARGUMENTS})
  endif()
endfunction()

# Each test is labelled with its folder, for `ctest -L`.
foreach(folder support samples os core exact state map runtime runtime/jit include emulator cpu
    gpu api ladder io query cli abi web threads desktop examples mpi fortran mutants bench configure
    layout install docs)
  if(NOT folder IN_LIST left_out_folders)
    add_subdirectory(${folder})
    set_property(DIRECTORY ${folder} PROPERTY LABELS ${folder})
  endif()
endforeach()
if(NOT WARPFOLD_EMULATOR)
  return()
endif()
if(TARGET warpfold_desktop)
  add_subdirectory(desktop/window)
endif()
if(WARPFOLD_PYTHON)
  add_subdirectory(python)
endif()

# What `make test-checked` builds: the tests of the kernels that ship.
add_custom_target(kernel_tests)
foreach(folder gpu ladder)
  get_property(programs DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  add_dependencies(kernel_tests ${programs})
endforeach()

# What `make test-threads` builds.
add_custom_target(thread_tests DEPENDS test_threads_calls warpfold_cli warpfold warpfold_optional)
foreach(name pool status emu_driver desktop_worker)
  add_dependencies(thread_tests test_${name})
endforeach()

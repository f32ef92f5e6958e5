if(NOT TARGET warpfold::fortran)
  if(WARPFOLD_FORTRAN)
    warpfold_skipped(fortran "no Fortran 2018 compiler was found")
  endif()
  return()
endif()

warpfold_exports_test(fortran wf_fortran_stop)
if(TARGET warpfold::mpi_fortran)
  warpfold_exports_test(mpi_fortran)
endif()

add_library(fortran_cases STATIC cases.f90)
target_include_directories(fortran_cases PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fortran_cases PUBLIC warpfold::fortran)

add_executable(test_fortran test_serial.f90)
target_link_libraries(test_fortran PRIVATE fortran_cases)
add_test(NAME fortran COMMAND test_fortran)

# This compiles only if no argument is copied.
add_executable(test_fortran_sections test_sections.f90)
target_compile_options(test_fortran_sections PRIVATE
  $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Werror=array-temporaries>)
target_link_libraries(test_fortran_sections PRIVATE fortran_cases)
add_test(NAME fortran_sections COMMAND test_fortran_sections)

add_executable(test_fortran_keys test_keys.f90)
target_link_libraries(test_fortran_keys PRIVATE fortran_cases)
add_test(NAME fortran_keys COMMAND test_fortran_keys)

add_executable(test_fortran_records test_records.f90)
target_link_libraries(test_fortran_records PRIVATE fortran_cases)
add_test(NAME fortran_records COMMAND test_fortran_records)

add_test(NAME fortran_stops COMMAND sh -c
  "! \"$0\" stop 2>stopped && grep 'warpfold: dim is 3' stopped" $<TARGET_FILE:test_fortran>)

find_package(MPI QUIET COMPONENTS Fortran)
if(NOT TARGET warpfold::mpi_fortran OR NOT MPI_Fortran_HAVE_F08_MODULE OR NOT MPIEXEC_EXECUTABLE)
  warpfold_skipped(fortran_mpi "MPI for Fortran was not found")
  return()
endif()
add_executable(test_fortran_mpi test_mpi.f90)
target_link_libraries(test_fortran_mpi PRIVATE fortran_cases warpfold::mpi_fortran MPI::MPI_Fortran)
warpfold_mpi_test(fortran_mpi sh ${launch} 4 $<TARGET_FILE:test_fortran_mpi>)

warpfold_mpi_test(mpi_installed sh ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${PROJECT_BINARY_DIR}
  ${CMAKE_INSTALL_LIBDIR} ${MPI_C_COMPILER} ${MPI_Fortran_COMPILER})
set_tests_properties(mpi_installed PROPERTIES LABELS install)

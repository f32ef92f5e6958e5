# A copy, as the compiler's folder also has headers that only its own C compiler can read.
configure_file(${WARPFOLD_FORTRAN_BINDING_HEADER} include/ISO_Fortran_binding.h COPYONLY)
include_directories(SYSTEM ${CMAKE_CURRENT_BINARY_DIR}/include)
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set(CMAKE_Fortran_MODULE_DIRECTORY ${WARPFOLD_MODULE_FOLDER})
file(MAKE_DIRECTORY ${WARPFOLD_MODULE_FOLDER})

add_library(warpfold_descriptors OBJECT descriptors.c)
string(COMPARE EQUAL ${CMAKE_Fortran_COMPILER_ID} GNU is_gfortran)
target_compile_definitions(warpfold_descriptors PRIVATE WF_IS_GFORTRAN=${is_gfortran})

add_library(warpfold_fortran SHARED
  warpfold.f90 keys.c serial.c $<TARGET_OBJECTS:warpfold_descriptors>)
target_include_directories(warpfold_fortran INTERFACE $<BUILD_INTERFACE:${WARPFOLD_MODULE_FOLDER}>)
target_link_libraries(warpfold_fortran PUBLIC warpfold)
warpfold_optional_library(fortran)

# It needs only MPI's C library, so it serves a program that uses any of MPI's Fortran bindings.
if(TARGET warpfold_mpi)
  add_library(warpfold_mpi_fortran SHARED
    warpfold_mpi.f90 collective.c $<TARGET_OBJECTS:warpfold_descriptors>)
  target_link_libraries(warpfold_mpi_fortran PUBLIC warpfold_fortran
    PRIVATE $<BUILD_INTERFACE:warpfold_mpi>)
  warpfold_optional_library(mpi_fortran)
endif()

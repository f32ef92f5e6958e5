add_library(warpfold_mpi_objects OBJECT collectives.c packet.c)
# Besides the public API, it calls only what src/api/private.h has, and src/os's inline locks.
target_include_directories(warpfold_mpi_objects PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(warpfold_mpi_objects PRIVATE WF_RELEASE="${PROJECT_VERSION}")
target_link_libraries(warpfold_mpi_objects PRIVATE MPI::MPI_C)

add_library(warpfold_mpi SHARED $<TARGET_OBJECTS:warpfold_mpi_objects>)
add_library(warpfold_mpi_static STATIC $<TARGET_OBJECTS:warpfold_mpi_objects>)
target_link_libraries(warpfold_mpi PUBLIC warpfold)
target_link_libraries(warpfold_mpi_static PUBLIC warpfold_static)
foreach(library mpi mpi_static)
  warpfold_optional_library(${library})
  set_target_properties(warpfold_${library} PROPERTIES OUTPUT_NAME warpfold_mpi)
  target_link_libraries(warpfold_${library} PUBLIC MPI::MPI_C PRIVATE Threads::Threads)
  # A C++ caller would otherwise need the library of MPI's former C++ bindings.
  target_compile_definitions(warpfold_${library} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endforeach()
# nodelete: MPI keeps pointers to its callbacks.
target_link_options(warpfold_mpi PRIVATE LINKER:-z,nodelete)

# The examples build programs of their own against the library, as a user would, so they need a
# native build without sanitizers. bindings/dotnet/Tests lists those of .NET.
if(CMAKE_CROSSCOMPILING OR CMAKE_BUILD_TYPE MATCHES Sanitize)
  return()
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# docs_test(NAME LABEL PYTHON...) runs test_NAME.py.
function(docs_test name label)
  add_test(NAME docs_${name}
    COMMAND ${ARGN} -B -m tests.docs.test_${name} $<TARGET_FILE:warpfold_cli>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(docs_${name} PROPERTIES LABELS ${label}
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endfunction()

# -S, since some installed packages have a `tests` of their own, which would hide this one.
set(python ${Python3_EXECUTABLE} -S)
foreach(name pages architecture commands c states programs web install)
  docs_test(${name} docs ${python})
endforeach()
if(CMAKE_BUILD_TYPE STREQUAL Debug)
  docs_test(debugger docs ${python})
endif()
if(TARGET warpfold::mpi AND MPIEXEC_EXECUTABLE)
  docs_test(mpi mpi ${python})
  if(TARGET warpfold_mpi_fortran)
    docs_test(fortran fortran ${python})
  endif()
endif()
if(WARPFOLD_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  docs_test(python python ${Python_EXECUTABLE})
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

# Each runs test_NAME.py against the package in the build folder. They need the packages of
# scripts/requirements.txt, and fail without them. Those of PyTorch and JAX skip only
# the tests that need a GPU.
foreach(name functions calls tables layouts dlpack accumulator queue surface dask frameworks bools
    numbers columns labels empty_groups initial keys process
    torch_operators torch_exact torch_clipping)
  add_test(NAME python_${name}
    COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/report.py test_${name})
  set_tests_properties(python_${name} PROPERTIES
    LABELS python ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()

# The pool of workspaces needs no Python, and only C can make the emulator capture a graph.
warpfold_test(python_workspaces test_workspaces.c
  ${PROJECT_SOURCE_DIR}/bindings/python/native/workspaces.c)
target_include_directories(test_python_workspaces PRIVATE ${PROJECT_SOURCE_DIR}/bindings/python)
set_tests_properties(python_workspaces PROPERTIES LABELS python)

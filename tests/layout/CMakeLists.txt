find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME layout
  COMMAND ${Python3_EXECUTABLE} -BS ${PROJECT_SOURCE_DIR}/tests/python/report.py test_layout)
set_tests_properties(layout PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})

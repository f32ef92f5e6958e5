warpfold_test(without_emulator test_without_emulator.c ${PROJECT_SOURCE_DIR}/src/runtime/device.c)
target_compile_definitions(test_without_emulator PRIVATE
  WF_WITHOUT_EMULATOR $<TARGET_PROPERTY:warpfold_objects,COMPILE_DEFINITIONS>)

# Each case configures the project afresh, in surroundings that could break it.
if(CMAKE_CROSSCOMPILING OR CMAKE_BUILD_TYPE MATCHES ^Sanitize)
  return()
endif()
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME configure
  COMMAND ${Python_EXECUTABLE} -BS ${PROJECT_SOURCE_DIR}/tests/python/report.py test_configure)
set_tests_properties(configure PROPERTIES ENVIRONMENT
  "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR};CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")

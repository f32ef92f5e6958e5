# The page, in Debian's Chromium. The Python must have selenium: see scripts/requirements.txt.
find_package(Python 3.9 REQUIRED COMPONENTS Interpreter)

add_executable(indexing_probe probe.c)
target_include_directories(indexing_probe PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(indexing_probe PRIVATE warpfold_static)
warpfold_type_definitions(i32 element)
warpfold_kernel_image(indexing_probe probe SOURCE probe.cu KERNELS thread_sums DEFINES ${element})

foreach(name ladder data groups page)
  add_test(NAME browser_${name}
    COMMAND ${Python_EXECUTABLE} -B -m tests.web.browser.test_${name} $<TARGET_FILE:warpfold_cli>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(browser_${name} PROPERTIES
    LABELS browser ENVIRONMENT INDEXING_PROBE=$<TARGET_FILE:indexing_probe>)
endforeach()

if(NOT TARGET warpfold_server)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
foreach(name program routes uploads groups limits ladder load)
  # -S, since some installed packages have a `tests` of their own, which would hide this one.
  add_test(NAME web_${name}
    COMMAND ${Python3_EXECUTABLE} -BS -m tests.web.test_${name} $<TARGET_FILE:warpfold_cli>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(web_${name} PROPERTIES LABELS web ENVIRONMENT BUILD_TYPE=$<CONFIG>)
endforeach()

add_subdirectory(browser)

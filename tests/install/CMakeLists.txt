# `place` installs the build and moves the tree; the other checks use it as an outside project would.
set(checks cmake_package pkg_config header exports dependencies command_line manual)
if(TARGET warpfold_server)
  list(APPEND checks server)
endif()
foreach(check place ${checks})
  add_test(NAME ${check}
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
  set_tests_properties(${check} PROPERTIES
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};LIBDIR=${CMAKE_INSTALL_LIBDIR}")
endforeach()
set_tests_properties(place PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(${checks} PROPERTIES FIXTURES_REQUIRED installed)

# Each builds the library again, as pip does for a user, but unoptimised, which is much quicker.
foreach(way wheel git)
  add_test(NAME pip_${way} COMMAND sh ${PROJECT_SOURCE_DIR}/tests/python/check_install.sh ${way})
  set_tests_properties(pip_${way} PROPERTIES
    LABELS wheel ENVIRONMENT SKBUILD_CMAKE_BUILD_TYPE=None)
endforeach()

# Never built: this gives clang-tidy the outside program's flags.
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.c)
target_link_libraries(install_consumer PRIVATE warpfold::warpfold)

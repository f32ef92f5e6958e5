add_library(warpfold_test_support STATIC
  asserts.c devices.c guarded.c oracle.c scratch.c truth.c)
target_include_directories(warpfold_test_support PUBLIC ..)
target_link_libraries(warpfold_test_support PUBLIC
  warpfold_samples warpfold_static PkgConfig::CMOCKA ${MPFR_LIBRARY} ${GMP_LIBRARY}
  Threads::Threads m)
warpfold_test(oracle test_oracle.c)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(warpfold_test_support PRIVATE UNDER_EMULATOR)
endif()

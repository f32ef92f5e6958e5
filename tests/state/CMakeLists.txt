foreach(topic saved state words)
  warpfold_test(${topic} test_${topic}.c LIBRARIES warpfold_test_states)
endforeach()

foreach(topic moments wire)
  warpfold_test(${topic} test_${topic}.c LIBRARIES warpfold_test_rationals)
endforeach()

# It makes each allocation fail in turn.
warpfold_test(shaped test_shaped.c LIBRARIES warpfold_test_states)
target_link_options(test_shaped PRIVATE LINKER:--wrap=malloc,--wrap=calloc)

# The files of each released version of the format are built into their test.
set(version1 ${CMAKE_CURRENT_SOURCE_DIR}/version1)
file(GLOB version1_files CONFIGURE_DEPENDS ${version1}/*.wfs)
warpfold_test(version1 test_version1.c version1/files.S
  LIBRARIES warpfold_test_rationals warpfold_test_states)
set_source_files_properties(version1/files.S PROPERTIES
  COMPILE_DEFINITIONS FOLDER="${version1}" OBJECT_DEPENDS "${version1_files}")

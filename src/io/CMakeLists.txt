# The readers serve the front ends and are no part of libwarpfold.
include(${PROJECT_SOURCE_DIR}/cmake/FormatLibraries.cmake)
add_library(warpfold_io STATIC
  array.c data_file.c date.c error.c formats.c reader.c source.c tile_plan.c walk.c
  csv_format.c npy.c npz.c safetensors.c state_file.c)
target_sources(warpfold_io PRIVATE json.c text.c)
target_include_directories(warpfold_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(warpfold_io
  PUBLIC warpfold_os_application warpfold_static warpfold_format_libraries PRIVATE Threads::Threads m)
add_subdirectory(csv)

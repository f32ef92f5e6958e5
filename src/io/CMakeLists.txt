# The readers serve the front ends and are no part of libwarpfold.
include(${PROJECT_SOURCE_DIR}/cmake/FormatLibraries.cmake)
add_library(warpfold_io STATIC
  allocator.c archive.c array.c block.c box.c crc.c decode.c detect.c entry.c error.c gather.c
  inflate.c input.c mapping.c mask.c npy.c npy_write.c npz.c prefetch.c progress.c reader.c
  replace.c safetensors.c source.c spool.c state_file.c tile_plan.c tiles.c walk.c windows.c zip.c)
target_include_directories(warpfold_io PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(warpfold_io
  PUBLIC warpfold_static warpfold_format_libraries PRIVATE Threads::Threads)
target_sources(warpfold_io PRIVATE json.c text.c)
add_subdirectory(csv)

# Whole programs. This prints, so it serves the front ends and is no part of libwarpfold.
add_library(warpfold_cudart OBJECT
  copies.c devices.c emulated.c errors.c launches.c memory.c nvcc.c streams.c unsupported.c)
target_include_directories(warpfold_cudart PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(warpfold_cudart PUBLIC warpfold_static warpfold_os_application)
# A program is a shared object, which finds the runtime's functions in the executable.
target_link_options(warpfold_cudart INTERFACE
  LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/exports.list)

file(GLOB headers CONFIGURE_DEPENDS include/*.h)
warpfold_embed_files(warpfold_cudart cudart BASE ${PROJECT_SOURCE_DIR}/src FILES ${headers})

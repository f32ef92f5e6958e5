target_sources(warpfold_objects PRIVATE
  cache.c emulator.c host.c source.c survey.c tokens.c translate.c watched.c)

set(sources ${PROJECT_SOURCE_DIR}/src)
file(GLOB emulator_headers CONFIGURE_DEPENDS ${sources}/emulator/device/*.h)
warpfold_embed_files(warpfold_objects emulator BASE ${sources} FILES ${emulator_headers})

list(JOIN WARPFOLD_WATCH_FLAGS "\",\"" watch_flags)
set_source_files_properties(watched.c TARGET_DIRECTORY warpfold_objects
  PROPERTIES COMPILE_DEFINITIONS "WF_WATCH_FLAGS=\"${watch_flags}\"")

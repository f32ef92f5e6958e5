target_sources(warpfold_objects PRIVATE
  block.c capture.c context.c devices.c emu.c fiber.c grid.c memory.c modules.c pages.c
  registry.c streams.c switch.S warp.c
  checker/bounds.c checker/lockstep.c checker/place.c checker/races.c checker/watch.c)

if(CMAKE_BUILD_TYPE STREQUAL SanitizeThreads)
  # Telling the sanitizer of a thousand fibers makes every switch slow. It can take them for the CPU
  # thread that runs them, as long as it doesn't follow their calls.
  file(GLOB_RECURSE sources *.c)
  set_source_files_properties(${sources} TARGET_DIRECTORY warpfold_objects PROPERTIES
    COMPILE_OPTIONS "-U__SANITIZE_THREAD__;--param=tsan-instrument-func-entry-exit=0")
endif()

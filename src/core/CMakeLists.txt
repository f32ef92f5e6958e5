target_sources(warpfold_objects PRIVATE
  buffer.c cache.c interrupt.c sha256.c status.c tables.c version.c)
target_compile_definitions(warpfold_objects PRIVATE WF_VERSION_TEXT="${PROJECT_VERSION}")

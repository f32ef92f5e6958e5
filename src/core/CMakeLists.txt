target_sources(warpfold_objects PRIVATE buffer.c sha256.c status.c tables.c)
target_compile_definitions(warpfold_objects PRIVATE WF_VERSION_TEXT="${PROJECT_VERSION}")

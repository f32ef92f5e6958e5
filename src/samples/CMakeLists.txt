add_library(warpfold_samples STATIC samples.c)
target_include_directories(warpfold_samples PUBLIC ${PROJECT_SOURCE_DIR}/include ..)
target_link_libraries(warpfold_samples PRIVATE Threads::Threads m)

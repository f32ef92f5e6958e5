# The query engine serves the front ends and is no part of libwarpfold.
add_library(warpfold_query STATIC
  arrays.c finish.c inputs.c masks.c query.c report.c results.c saving.c select.c tables.c)
target_link_libraries(warpfold_query PUBLIC warpfold_io)

# The query engine serves the front ends and is no part of libwarpfold.
add_library(warpfold_query STATIC
  arrays.c clause_checks.c clause_rows.c clauses.c finish.c group_order.c group_states.c grouping.c
  groups.c inputs.c keyed_arrays.c keys.c masks.c query.c report.c results.c saving.c select.c
  tables.c validate.c)
target_link_libraries(warpfold_query PUBLIC warpfold_io)

target_sources(warpfold_objects PRIVATE accumulator.c adding.c arguments.c combining.c decimal.c
  dispatch.c dispatch_groups.c grouping.c loans.c moving.c numbers.c private.c reduce.c
  reduce_groups.c request.c result.c shape.c shaped.c views.c)

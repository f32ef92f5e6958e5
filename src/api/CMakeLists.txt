target_sources(warpfold_objects PRIVATE accumulator.c add.c add_groups.c add_keyed.c arguments.c dispatch.c
  initial.c keyed.c private.c reduce.c request.c transfer.c)

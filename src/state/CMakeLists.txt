target_sources(warpfold_objects PRIVATE cells.c finish.c journal.c numbers.c record.c saved.c shaped.c state.c
  validate.c wire.c)

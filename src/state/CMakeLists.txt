target_sources(warpfold_objects PRIVATE bins.c decimal.c decimal_finish.c decimal_possible.c
  element.c load.c numbers.c outputs.c wire.c possible.c record_read.c record_write.c records.c
  save.c shaped.c state.c terms.c words.c)

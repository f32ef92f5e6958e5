target_sources(warpfold_objects PRIVATE big.c)

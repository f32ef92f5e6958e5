target_sources(warpfold_objects PRIVATE map.c parse.c)

target_sources(warpfold_io PRIVATE
  cell.c dialect.c layout.c parse.c reduce.c syntax.c table.c texts.c validate.c vocabulary.c)

target_sources(warpfold_io PRIVATE
  cell.c dialect.c encoding.c explain.c findings.c header.c layout.c numeral.c parse.c reduce.c
  sample.c stream.c syntax.c table.c totals.c units.c)

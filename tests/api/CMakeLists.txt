add_library(warpfold_test_ways STATIC problems.c keyed_problems.c calls.c ways.c)
target_link_libraries(warpfold_test_ways PUBLIC warpfold_test_child)

foreach(topic accumulators arguments async bools callers failures group_refusals groups if_empty
    initial interrupts keyed_accumulators long masks merging near_ties operations refusals shaped
    statistics sum views)
  warpfold_test(reduce_${topic} test_${topic}.c LIBRARIES warpfold_test_ways)
endforeach()

add_library(warpfold_test_rationals STATIC random_numbers.c rationals.c)
target_link_libraries(warpfold_test_rationals PUBLIC warpfold_test_support)
foreach(topic numbers number_states)
  warpfold_test(reduce_${topic} test_${topic}.c LIBRARIES warpfold_test_rationals)
endforeach()
set_tests_properties(reduce_failures PROPERTIES RUN_SERIAL ON) # it fills a GPU's memory

warpfold_test(reduce_keys test_keys.c LIBRARIES warpfold_test_ways)
warpfold_test(reduce_key_calls test_key_calls.c LIBRARIES warpfold_test_ways)

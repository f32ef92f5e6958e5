warpfold_test(digits test_digits.c)
warpfold_test(round test_round.c)

add_library(warpfold_test_states STATIC states.c)
target_link_libraries(warpfold_test_states PUBLIC warpfold_test_support)
warpfold_test(finish test_finish.c LIBRARIES warpfold_test_states)

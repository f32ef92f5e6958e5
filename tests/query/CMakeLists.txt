warpfold_test(query test_query.c LIBRARIES warpfold_query)
warpfold_test(groups test_groups.c LIBRARIES warpfold_query)

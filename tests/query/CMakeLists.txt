warpfold_test(query test_query.c LIBRARIES warpfold_query)

warpfold_test(sha256 test_sha256.c)
warpfold_test(status test_status.c)

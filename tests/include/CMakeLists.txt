# The kernels are embedded, so that the test can run away from the tree.
warpfold_test(device_header test_device_header.c)
warpfold_embed_files(test_device_header cells BASE . FILES cells.cu)

add_library(warpfold_test_cpu STATIC groups.c tasks.c tiers.c)
target_link_libraries(warpfold_test_cpu PUBLIC warpfold_test_support)

foreach(topic chunks reduce masks groups fast_path layouts keyed keyed_failures)
  warpfold_test(cpu_${topic} test_${topic}.c LIBRARIES warpfold_test_cpu)
endforeach()
foreach(topic sum sum_float products extremes)
  warpfold_test(cpu_${topic} kernels/test_${topic}.c LIBRARIES warpfold_test_cpu)
endforeach()
target_link_options(test_cpu_keyed_failures PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=wf_pages_allocate)

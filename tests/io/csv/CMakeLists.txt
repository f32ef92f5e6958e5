foreach(topic cells dialects exports chunks)
  warpfold_test(text_${topic} test_${topic}.c outcome.c LIBRARIES warpfold_io)
endforeach()

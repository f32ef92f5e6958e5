warpfold_test(npy test_npy.c LIBRARIES warpfold_io)
warpfold_test(reader test_reader.c LIBRARIES warpfold_io)
warpfold_test(walk test_walk.c counting.c LIBRARIES warpfold_io)
warpfold_test(tiles test_tiles.c counting.c LIBRARIES warpfold_io)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_executable(list_arrays list_arrays.c)
target_link_libraries(list_arrays PRIVATE warpfold_io)
foreach(name sources npz safetensors)
  add_test(NAME ${name}
    COMMAND ${Python3_EXECUTABLE} -BS -m tests.io.test_${name}
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:list_arrays>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS io)
endforeach()

warpfold_test(json test_json.c LIBRARIES warpfold_io)
add_executable(print_digits print_digits.c)
target_link_libraries(print_digits PRIVATE warpfold_io m)
add_test(NAME io_text
  COMMAND ${Python3_EXECUTABLE} -BS -m tests.io.test_text
          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:print_digits>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(io_text PROPERTIES LABELS io)

add_subdirectory(csv)

# A project of its own, since libFuzzer needs clang. It compiles only the parsers, with sanitizers
# and coverage, and takes the rest from the libraries in MAIN_BUILD.
cmake_minimum_required(VERSION 3.21)
project(warpfold_fuzz C)

set(MAIN_BUILD "" CACHE PATH "A build folder in which warpfold_io has been built")
get_filename_component(root ../.. ABSOLUTE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -ffp-contract=off -Wall -Wextra
  -fsanitize=fuzzer-no-link ${sanitizers})
add_link_options(-fsanitize=fuzzer ${sanitizers})
include_directories(${root}/include ${root}/src ${root}/tests)
include(${root}/cmake/FormatLibraries.cmake)
link_libraries(warpfold_format_libraries)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

# parsers(NAME PATTERN...): objects from the sources under src/ that match.
function(parsers name)
  list(TRANSFORM ARGN PREPEND ${root}/src/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "_tmpl\\.c$")
  add_library(${name} OBJECT ${sources})
endfunction()

set(readers array csv_format data_file error formats npy npz reader safetensors source)
list(TRANSFORM readers REPLACE ".+" "io/\\0.c")
parsers(file_parsers ${readers})
parsers(map_parsers map/*.c core/buffer.c)
parsers(state_parsers exact/*.c state/*.c api/accumulator.c api/add.c)
parsers(state_file_parsers io/state_file.c)
parsers(text_parsers io/csv/*.c io/error.c)
add_library(support STATIC support.c)

enable_testing()
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE fuzz_ "" name ${target})
  set(objects file_parsers)
  if(TARGET ${name}_parsers)
    set(objects ${name}_parsers)
  endif()
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${objects} support
    ${MAIN_BUILD}/src/io/libwarpfold_io.a ${MAIN_BUILD}/src/os/libwarpfold_os_application.a
    ${MAIN_BUILD}/libwarpfold.a
    warpfold_format_libraries m ${CMAKE_DL_LIBS})
  add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -BS -m tests.fuzz.run
    --build ${PROJECT_BINARY_DIR} --brief ${name} WORKING_DIRECTORY ${root})
endforeach()

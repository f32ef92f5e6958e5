# warpfold_embed_files(<target> <name> BASE folder FILES file...)
#
# Adds `const wf_file wf_files_<name>[]` (os/files.h) to the target: the text of each file under
# its path from BASE, then a row of NULLs. A relative FILE starts at BASE.
function(warpfold_embed_files target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" BASE FILES)
  if(NOT arg_BASE OR NOT arg_FILES OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "warpfold_embed_files(${name}) takes BASE and FILES")
  endif()
  get_filename_component(base ${arg_BASE} ABSOLUTE)
  set(paths "")
  set(texts "")
  set(rows "")
  foreach(file IN LISTS arg_FILES)
    get_filename_component(path ${file} ABSOLUTE BASE_DIR ${base})
    file(RELATIVE_PATH relative ${base} ${path})
    list(LENGTH paths row)
    list(APPEND paths ${path})
    string(APPEND texts ".Lname${row}: .asciz \"${relative}\"\n"
      ".Ltext${row}: .incbin \"${path}\"\n    .byte 0\n")
    string(APPEND rows "    .quad .Lname${row}, .Ltext${row}\n")
  endforeach()
  set(embedder ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.S)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels/files.S.in ${embedder} @ONLY)
  target_sources(${target} PRIVATE ${embedder})
  set_source_files_properties(${embedder} TARGET_DIRECTORY ${target}
    PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()

# The program behind `warpfold serve`, built if libmicrohttpd is found.
set(look_by_default ON)
if(NOT PROJECT_IS_TOP_LEVEL OR CMAKE_CROSSCOMPILING)
  set(look_by_default OFF)
endif()
option(WARPFOLD_WEB "Build the web server if libmicrohttpd is found" ${look_by_default})
if(NOT WARPFOLD_WEB)
  return()
endif()

find_library(MICROHTTPD_LIBRARY microhttpd)
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h)
if(NOT MICROHTTPD_LIBRARY OR NOT MICROHTTPD_INCLUDE_DIR)
  message(STATUS "No libmicrohttpd: building without `warpfold serve`")
  return()
endif()

# Version 0.9.71 changed the type of every callback.
file(STRINGS ${MICROHTTPD_INCLUDE_DIR}/microhttpd.h result_type REGEX "enum MHD_Result")
if(NOT result_type)
  message(WARNING "libmicrohttpd is older than 0.9.71: building without `warpfold serve`")
  return()
endif()

add_executable(warpfold_server
  http.c jobs.c ladder.c main.c page.c
  upload.c worker.c worker_main.c)
target_include_directories(warpfold_server SYSTEM PRIVATE ${MICROHTTPD_INCLUDE_DIR})
target_link_libraries(warpfold_server
  PRIVATE warpfold_options warpfold_format_libraries ${MICROHTTPD_LIBRARY})
set_target_properties(warpfold_server PROPERTIES OUTPUT_NAME warpfold-serve LINKER_LANGUAGE C
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(warpfold_server warpfold_cli)
add_dependencies(warpfold_optional warpfold_server)

file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
warpfold_embed_files(warpfold_server page BASE page FILES ${page_files})

install(TARGETS warpfold_server DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/warpfold)

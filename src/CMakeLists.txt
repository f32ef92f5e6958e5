# Each layer adds its sources to one set of objects, from which both libraries are made.
add_library(warpfold_objects OBJECT)
target_include_directories(warpfold_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)

add_subdirectory(os)
add_subdirectory(core)
add_subdirectory(exact)
add_subdirectory(state)
add_subdirectory(map)
add_subdirectory(runtime)
if(WARPFOLD_EMULATOR)
  add_subdirectory(emulator)
endif()
add_subdirectory(cpu)
add_subdirectory(gpu)
add_subdirectory(api)
add_subdirectory(ladder)

add_library(warpfold SHARED $<TARGET_OBJECTS:warpfold_objects>)
add_library(warpfold_static STATIC $<TARGET_OBJECTS:warpfold_objects>)
foreach(library warpfold warpfold_static)
  # The emulated kernels are C++ without its runtime, so C's linker will do.
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME warpfold LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(warpfold PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# nodelete: the pool's threads run the library's code until the process ends, even after dlclose.
target_link_options(warpfold PRIVATE LINKER:--as-needed,--build-id,-z,nodelete)
# Hidden visibility isn't enough: where C++'s inline functions aren't inlined, they are exported.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.list)
target_link_options(warpfold PRIVATE LINKER:--version-script=${exports})
set_target_properties(warpfold PROPERTIES LINK_DEPENDS ${exports})
# A project that has warpfold as a subdirectory uses the same names as one that finds it installed.
set_target_properties(warpfold_static PROPERTIES EXPORT_NAME static)
add_library(warpfold::warpfold ALIAS warpfold)
add_library(warpfold::static ALIAS warpfold_static)

if(NOT SKBUILD)
  add_subdirectory(io)
  add_subdirectory(query)
  add_subdirectory(samples)
endif()

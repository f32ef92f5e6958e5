# The extension module, on Python's stable ABI. An ordinary build lays the whole package out in
# python/ of the build folder, for PYTHONPATH; pip's build installs the module into a wheel.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/warpfold)
add_library(warpfold_python MODULE
  native/accumulator.c native/aggregates.c native/arguments.c native/arrow.c native/call.c
  native/device.c native/dlpack.c native/function.c native/interrupt.c native/keys.c
  native/layout.c native/location.c native/module.c native/queue.c native/reduce.c native/view.c
  native/workspaces.c)
target_compile_definitions(warpfold_python PRIVATE Py_LIMITED_API=0x030b0000)
target_include_directories(warpfold_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(warpfold_python PRIVATE Python::Module warpfold_static)
# symbolic: it uses its own copy of the library, even if the process has loaded another.
target_link_options(warpfold_python PRIVATE LINKER:--as-needed,--build-id,-Bsymbolic,-z,nodelete)
set_target_properties(warpfold_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LINKER_LANGUAGE C
  LIBRARY_OUTPUT_DIRECTORY ${package})

set(device_header ${PROJECT_SOURCE_DIR}/include/warpfold_device.cuh)
if(SKBUILD)
  install(FILES ${device_header} DESTINATION warpfold/include COMPONENT python)
  install(TARGETS warpfold_python DESTINATION warpfold COMPONENT python)
  return()
endif()

configure_file(${device_header} ${package}/include/warpfold_device.cuh COPYONLY)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/warpfold
  warpfold/*.py warpfold/torch/*.py warpfold/*.pyi warpfold/py.typed)
foreach(source IN LISTS sources)
  set(original ${CMAKE_CURRENT_SOURCE_DIR}/warpfold/${source})
  add_custom_command(OUTPUT ${package}/${source}
    COMMAND ${CMAKE_COMMAND} -E copy ${original} ${package}/${source}
    DEPENDS ${original} COMMENT "" VERBATIM)
  target_sources(warpfold_python PRIVATE ${package}/${source})
endforeach()

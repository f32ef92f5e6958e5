# Reads the element types from their table in src/core/types.h, so that the build has no list of
# its own. Sets:
#
#   WARPFOLD_ELEMENT_TYPES               the names, in the table's order: i8;i16;...;f64
#   WARPFOLD_INTEGER_TYPES, WARPFOLD_FLOATING_TYPES
#   WARPFOLD_TYPE_<name>_CONSTANT        such as WF_F32
#   WARPFOLD_TYPE_<name>_BYTES
#   WARPFOLD_TYPE_<name>_KIND            SIGNED, UNSIGNED or FLOATING
#   WARPFOLD_TYPE_<name>_PRECISION       significant bits; 0 for an integer type
#   WARPFOLD_TYPE_<name>_EXPONENT_BITS   0 for an integer type
function(warpfold_read_types header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  # Join continued lines, so that the whole macro is on one.
  string(REPLACE "\\\n" " " text "${text}")
  string(REGEX MATCH "#define WF_ELEMENT_TYPES\\(X\\)([^\n]*)" _ "${text}")
  string(REPLACE " " "" table "${CMAKE_MATCH_1}")
  string(REGEX MATCHALL "X\\([^)]*\\)" rows "${table}")
  if(NOT rows)
    message(FATAL_ERROR "${header} has no table WF_ELEMENT_TYPES")
  endif()

  foreach(row IN LISTS rows)
    if(NOT row MATCHES "^X\\(([A-Z0-9_]+),([a-z0-9_]+),([0-9]+),WF_TYPE_([A-Z]+),([0-9]+),([0-9]+)")
      message(FATAL_ERROR "${header}: can't read the row ${row}")
    endif()
    set(name ${CMAKE_MATCH_2})
    set(WARPFOLD_TYPE_${name}_CONSTANT ${CMAKE_MATCH_1} PARENT_SCOPE)
    set(WARPFOLD_TYPE_${name}_BYTES ${CMAKE_MATCH_3} PARENT_SCOPE)
    set(WARPFOLD_TYPE_${name}_KIND ${CMAKE_MATCH_4} PARENT_SCOPE)
    set(WARPFOLD_TYPE_${name}_PRECISION ${CMAKE_MATCH_5} PARENT_SCOPE)
    set(WARPFOLD_TYPE_${name}_EXPONENT_BITS ${CMAKE_MATCH_6} PARENT_SCOPE)
    list(APPEND elements ${name})
    if(CMAKE_MATCH_4 STREQUAL FLOATING)
      list(APPEND floating ${name})
    else()
      list(APPEND integers ${name})
    endif()
  endforeach()
  set(WARPFOLD_ELEMENT_TYPES ${elements} PARENT_SCOPE)
  set(WARPFOLD_INTEGER_TYPES ${integers} PARENT_SCOPE)
  set(WARPFOLD_FLOATING_TYPES ${floating} PARENT_SCOPE)
endfunction()
warpfold_read_types(${CMAKE_CURRENT_LIST_DIR}/../src/core/types.h)

# The definitions that tell a template its element type, for #if as well as for code.
function(warpfold_type_definitions name result)
  set(definitions WF_ELEMENT_NAME=${name} WF_ELEMENT_TYPE=${WARPFOLD_TYPE_${name}_CONSTANT})
  foreach(field BYTES PRECISION EXPONENT_BITS)
    list(APPEND definitions WF_ELEMENT_${field}=${WARPFOLD_TYPE_${name}_${field}})
  endforeach()
  if(WARPFOLD_TYPE_${name}_KIND STREQUAL UNSIGNED)
    list(APPEND definitions WF_ELEMENT_IS_SIGNED=0)
  else()
    list(APPEND definitions WF_ELEMENT_IS_SIGNED=1)
  endif()
  set(${result} ${definitions} PARENT_SCOPE)
endfunction()

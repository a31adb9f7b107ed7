# find_package(besom) gives besom::besom, the shared library, and besom::besom_static, the archive.

function(_besom_import target kind file)
  if(TARGET ${target})
    return()
  endif()
  # From this file's real place, so that the prefix may move, or be reached through /lib -> usr/lib.
  get_filename_component(self "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
  get_filename_component(lib "${self}/../../.." ABSOLUTE)
  get_filename_component(include "${lib}/@LIB_TO_INCLUDE@" ABSOLUTE)

  # The anchor keeps Besom in a program that never names it, and must be followed by the library.
  # These are not link options, which an older policy does not pass on through a static library.
  add_library(${target} ${kind} IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${lib}/${file}"
    INTERFACE_INCLUDE_DIRECTORIES "${include}"
    INTERFACE_LINK_LIBRARIES "-Wl,--undefined=besom_anchor;${lib}/libbesom_anchor.a;${lib}/${file}")
endfunction()

_besom_import(besom::besom SHARED @SONAME@)
_besom_import(besom::besom_static STATIC libbesom.a)

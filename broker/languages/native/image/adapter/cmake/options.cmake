# The initial cache of every configure, in an install and in a session alike.
set(CMAKE_BUILD_TYPE Debug CACHE STRING "")
set(FETCHCONTENT_SOURCE_DIR_GOOGLETEST "${CMAKE_CURRENT_LIST_DIR}/googletest" CACHE PATH "")
set(FETCHCONTENT_SOURCE_DIR_GTEST "${CMAKE_CURRENT_LIST_DIR}/googletest" CACHE PATH "")

# The install fills this folder. A session, which has no network, builds those sources in its own tree.
if(DEFINED ENV{BUILD_RESULT})
  file(GLOB debug_fetched "$ENV{HOME}/fetched/*-src")
  foreach(debug_folder IN LISTS debug_fetched)
    string(REGEX REPLACE ".*/(.*)-src$" "\\1" debug_name "${debug_folder}")
    string(TOUPPER "${debug_name}" debug_name)
    set(FETCHCONTENT_SOURCE_DIR_${debug_name} "${debug_folder}" CACHE PATH "")
  endforeach()
else()
  set(FETCHCONTENT_BASE_DIR "$ENV{HOME}/fetched" CACHE PATH "")
endif()
if(EXISTS "$ENV{HOME}/fetched")
  set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")
endif()

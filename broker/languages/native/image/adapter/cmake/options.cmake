# The initial cache of every configure, in an install and in a session alike.
set(CMAKE_BUILD_TYPE Debug CACHE STRING "")
set(FETCHCONTENT_SOURCE_DIR_GOOGLETEST "${CMAKE_CURRENT_LIST_DIR}/googletest" CACHE PATH "")
set(FETCHCONTENT_SOURCE_DIR_GTEST "${CMAKE_CURRENT_LIST_DIR}/googletest" CACHE PATH "")

# The install fills this folder. A session, which has no network, takes it as it is.
set(FETCHCONTENT_BASE_DIR "$ENV{HOME}/fetched" CACHE PATH "")
if(EXISTS "${FETCHCONTENT_BASE_DIR}")
  set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")
endif()

# What FetchContent gets when it asks for GoogleTest: the image's own, which needs no download and no build.
find_package(GTest CONFIG REQUIRED GLOBAL)
foreach(name gtest gtest_main gmock gmock_main)
  if(NOT TARGET ${name})
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE GTest::${name})
  endif()
endforeach()

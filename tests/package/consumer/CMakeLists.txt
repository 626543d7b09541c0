# A project of somebody else's, which gets tenon from an installation or from git.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(TENON_URL)
  include(FetchContent)
  FetchContent_Declare(tenon GIT_REPOSITORY ${TENON_URL} GIT_TAG main)
  FetchContent_MakeAvailable(tenon)
else()
  find_package(tenon REQUIRED)
endif()
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE tenon::tenon)

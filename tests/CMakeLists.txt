find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the programs that they run, so they are compiled for a quick build.
add_compile_options(-O0 -g0)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(test_harness STATIC ${harness_sources})
target_link_libraries(test_harness PUBLIC tenon_inside GTest::gtest PRIVATE rapidcheck)
target_include_directories(test_harness PUBLIC .)
set_source_files_properties(harness/paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "TENON_PROGRAM=\"${PROJECT_BINARY_DIR}/tenon\";TENON_SOURCE=\"${PROJECT_SOURCE_DIR}\"")

# One program per folder that has *_test.cpp files: tests/arch/x86 gives arch_x86_test.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE test_folders)
list(REMOVE_DUPLICATES test_folders)
foreach(folder IN LISTS test_folders)
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_harness GTest::gtest_main)
  tenon_unite_by_folder(${name}_test)
  add_dependencies(${name}_test tenon_program)
  gtest_discover_tests(${name}_test TEST_PREFIX ${folder}/ DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 600 ENVIRONMENT TENON_CHECK_SHORTCUTS=1)
  include(${folder}/extra.cmake OPTIONAL)
endforeach()

file(GLOB_RECURSE basic_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
set(basic_program_sources ${CMAKE_CURRENT_LIST_DIR}/console/main.cpp
  ${CMAKE_CURRENT_LIST_DIR}/console/line_editor.cpp)
list(REMOVE_ITEM basic_sources ${basic_program_sources})

add_library(tenon_basic STATIC ${basic_sources})
target_link_libraries(tenon_basic PUBLIC tenon_inside)
# These files share their heavy headers, so compiling several at once halves the time.
set_target_properties(tenon_basic PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
# Copying a value as one vector stalls when it has just been stored as two words.
target_compile_options(tenon_basic PRIVATE -fno-tree-slp-vectorize)

add_executable(tenon_basic_program ${basic_program_sources})
set_target_properties(tenon_basic_program PROPERTIES OUTPUT_NAME tenon-basic)
target_link_libraries(tenon_basic_program PRIVATE tenon_basic edit)

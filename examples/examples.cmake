set(compiler ${CMAKE_CURRENT_LIST_DIR}/compiler)
add_library(example_compiler STATIC ${compiler}/back_ends.cpp ${compiler}/compile.cpp ${compiler}/interpreter.cpp)
target_link_libraries(example_compiler PUBLIC tenon::tenon)
target_include_directories(example_compiler PUBLIC ${CMAKE_CURRENT_LIST_DIR})
target_compile_options(example_compiler PUBLIC -O0)

add_executable(example-compiler ${compiler}/main.cpp)
target_link_libraries(example-compiler PRIVATE example_compiler)

add_executable(example-jit ${CMAKE_CURRENT_LIST_DIR}/jit/main.cpp)
target_link_libraries(example-jit PRIVATE tenon::tenon)

# A project of somebody else's that has no C++.
cmake_minimum_required(VERSION 3.20)
project(c_consumer C)

find_package(tenon REQUIRED)
add_compile_options(-std=c99 -pedantic -Wall -Wextra -Wconversion -Werror)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE tenon::tenon)
add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE tenon::shared)
add_library(plugin MODULE main.c)
target_link_libraries(plugin PRIVATE tenon::tenon)
target_link_options(plugin PRIVATE LINKER:-z,defs,-z,text)

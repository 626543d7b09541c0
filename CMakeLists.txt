cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "Assembler, linker and code emitter")

option(TENON_PROGRAMS "Build the programs as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(TENON_TESTS "Build the tests and examples" OFF)
option(TENON_BENCHMARKS "Build the benchmarks" OFF)
option(TENON_FUZZ "Build the fuzzer, which needs clang" OFF)
option(TENON_STATIC "Link the tenon program statically, which makes it start faster" ON)
set(TENON_GENERATED "" CACHE PATH "For a cross build: the `generated` folder of a native one")
option(TENON_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${TENON_WERROR}>:-Werror>)

# With CMAKE_UNITY_BUILD, each folder is compiled as one unit: that is quicker, and lets its files inline each other.
# A target's relocation table and its part of the linker have names of their own, and stay apart.
# The subfolders of src/link and src/object go with their parents.
function(tenon_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/(format|relocations).cpp$")
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "src/(link|object)/[^/]*/([^/]*)$" "src/\\1/\\2" folder ${source})
    string(REGEX REPLACE ".*/([^/]*)/[^/]*$" "\\1" folder ${folder})
    if(source MATCHES "/arch/.*/link[^/]*$")
      string(APPEND folder _link)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

include(GNUInstallDirs)
find_package(Threads REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated)

# A small program turns each target's tables into C++. It runs once, so it is compiled for a quick build.
add_custom_target(tenon_forms)
if(TENON_GENERATED)
  set(generated ${TENON_GENERATED})
else()
  file(GLOB generator_sources CONFIGURE_DEPENDS tools/forms/*.cpp)
  add_executable(generate_forms ${generator_sources})
  tenon_unite_by_folder(generate_forms)
  target_include_directories(generate_forms PRIVATE src include)
  target_compile_options(generate_forms PRIVATE -O0)
  set_target_properties(generate_forms PROPERTIES RUNTIME_OUTPUT_DIRECTORY tools)
  set(table_folders x86 aarch64 arm riscv xtensa)
endif()
foreach(folder IN LISTS table_folders)
  set(outputs tables.h tables.inc)
  file(GLOB tables CONFIGURE_DEPENDS src/arch/${folder}/forms/*.txt)
  file(MAKE_DIRECTORY ${generated}/tenon ${generated}/${folder})
  list(TRANSFORM outputs PREPEND ${generated}/${folder}/)
  if(folder MATCHES "x86|aarch64")
    list(APPEND outputs ${generated}/tenon/${folder}_typed.h)
  endif()
  add_custom_command(
    OUTPUT ${generated}/${folder}/stamp
    BYPRODUCTS ${outputs} ${generated}/tenon/${folder}_mnemonics.h
    COMMAND generate_forms ${generated} ${tables}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/${folder}/stamp
    DEPENDS generate_forms ${tables}
    COMMENT "Generating the ${folder} forms")
  add_custom_target(${folder}_tables DEPENDS ${generated}/${folder}/stamp)
  add_dependencies(tenon_forms ${folder}_tables)
endforeach()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "^src/(cli|basic|link/lto/host)/")
add_library(tenon STATIC ${library_sources})
add_library(tenon::tenon ALIAS tenon)
add_dependencies(tenon tenon_forms)
tenon_unite_by_folder(tenon)
target_compile_features(tenon PUBLIC cxx_std_20)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}")
target_include_directories(tenon
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE src)
target_link_libraries(tenon PRIVATE md z zstd Threads::Threads)

# For the project's own programs, which also use the library's inner headers.
add_library(tenon_inside INTERFACE)
target_link_libraries(tenon_inside INTERFACE tenon)
target_include_directories(tenon_inside INTERFACE src)
target_compile_definitions(tenon_inside INTERFACE TENON_VERSION="${PROJECT_VERSION}")

if(TENON_PROGRAMS)
  file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
  add_executable(tenon_program ${cli_sources})
  set_target_properties(tenon_program PROPERTIES OUTPUT_NAME tenon)
  tenon_unite_by_folder(tenon_program)
  target_link_libraries(tenon_program PRIVATE tenon_inside)
  target_link_options(tenon_program PRIVATE $<$<BOOL:${TENON_STATIC}>:-static>)
  # A static program cannot load a compiler's plugin, so `tenon ld` has this one do it.
  add_executable(tenon_plugin_program src/link/lto/host/main.cpp)
  set_target_properties(tenon_plugin_program PROPERTIES OUTPUT_NAME tenon-plugin)
  target_link_libraries(tenon_plugin_program PRIVATE tenon_inside ${CMAKE_DL_LIBS})
  add_dependencies(tenon_program tenon_plugin_program)
  # The folders that `tenon prefix` names.
  foreach(target x86_64 i386 aarch64 arm riscv32 riscv64 xtensa)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/prefix/tenon-${target})
    foreach(tool as ld)
      file(CREATE_LINK ../../tenon ${PROJECT_BINARY_DIR}/prefix/tenon-${target}/${tool} SYMBOLIC)
    endforeach()
  endforeach()
  include(src/basic/basic.cmake)
endif()

if(TENON_TESTS OR TENON_FUZZ)
  include(tests/fuzz/fuzz.cmake)
endif()
if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(examples/examples.cmake)
endif()
if(TENON_BENCHMARKS)
  include(bench/bench.cmake)
endif()
include(cmake/install.cmake)

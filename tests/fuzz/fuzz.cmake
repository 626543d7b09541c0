# Links a program that holds the fuzz targets. confinement.cpp has the wrappers.
function(tenon_link_fuzz_targets program)
  target_link_libraries(${program} PRIVATE tenon_basic)
  foreach(call open fopen unlink chdir fork _Znwm _Znam)
    target_link_options(${program} PRIVATE LINKER:--wrap=${call})
  endforeach()
endfunction()

if(TENON_FUZZ)
  # Tracing the search for a misspelt word's nearest name would take most of the time, and lead nowhere.
  set_source_files_properties(src/support/text.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
  add_executable(tenon_fuzz tests/fuzz/driver/driver.cpp tests/fuzz/targets.cpp tests/fuzz/confinement.cpp)
  target_include_directories(tenon_fuzz PRIVATE tests)
  target_link_options(tenon_fuzz PRIVATE -fsanitize=fuzzer)
  tenon_link_fuzz_targets(tenon_fuzz)
endif()

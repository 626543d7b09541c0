set(bench ${CMAKE_CURRENT_LIST_DIR})
add_executable(compare ${bench}/compare.cpp ${bench}/corpus.cpp ${bench}/race.cpp ${bench}/report.cpp ${bench}/emitters.cpp
  ${bench}/linkers.cpp ${bench}/survey.cpp)
set_target_properties(compare PROPERTIES RUNTIME_OUTPUT_DIRECTORY bench UNITY_BUILD OFF)
target_link_libraries(compare PRIVATE tenon_inside asmjit)
target_compile_definitions(compare PRIVATE ASMJIT_STATIC TENON_SOURCE="${PROJECT_SOURCE_DIR}" TENON_BUILD="${PROJECT_BINARY_DIR}")
add_dependencies(compare tenon_program tenon_basic_program)

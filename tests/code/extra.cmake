target_include_directories(code_test PRIVATE ${PROJECT_SOURCE_DIR}/examples)
add_dependencies(code_test example-jit)

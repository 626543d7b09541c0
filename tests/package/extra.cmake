add_dependencies(package_test tenon_basic_program ${libraries})

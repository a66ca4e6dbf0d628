residua_add_test(solve_tridiag_tests
  SOURCES solving.cpp direct.cpp failures.cpp inputs.cpp files.cpp command_line.cpp real_systems.cpp
    shared_matrix.cpp
  LIBRARIES nlohmann_json::nlohmann_json)
add_dependencies(solve_tridiag_tests solve_tridiag)
target_compile_definitions(solve_tridiag_tests PRIVATE SOLVE_TRIDIAG="$<TARGET_FILE:solve_tridiag>")

# These cases share their headers, which take longer to compile than they do.
set_target_properties(solve_tridiag_tests PROPERTIES UNITY_BUILD ON)

residua_add_test(solve_sparse_tests SANITIZE SOURCES symmetry.cpp)
add_dependencies(solve_sparse_tests solve_sparse)

# One CTest test a class, so that a missing GPU or data set shows as a skip.
foreach(cases command_line.CommandLine files.Files solving.Solving solving.SolvingOnGpu
              solving.RealMatrices solving.RealMatricesOnGpu choices.Choices choices.ChoicesOnGpu choices.ColumnFiles)
  residua_add_python_test(solve_sparse_program/${cases} run_cases.py ${cases})
  set_tests_properties(solve_sparse_program/${cases} PROPERTIES
    ENVIRONMENT SOLVE_SPARSE=$<TARGET_FILE:solve_sparse> SKIP_RETURN_CODE 4)
endforeach()

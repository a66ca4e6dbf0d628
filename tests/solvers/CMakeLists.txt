# It has the cases of tests/sparse too, as a second program would parse the library again.
residua_add_test(solver_tests SOURCES solver_test.cu LIBRARIES residua_sparse_solvers tridiag_oracle)

# Optimising its solvers would take far longer than running them does.
find_package(Threads REQUIRED)
residua_add_test(composition_tests SOURCES composition.cpp LIBRARIES Threads::Threads)
target_compile_options(composition_tests PRIVATE -O0)

residua_add_compile_test(solvers/misuse test_misuse.py ${CMAKE_CXX_COMPILER} ${CUDAToolkit_INCLUDE_DIRS})

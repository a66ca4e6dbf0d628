residua_add_benchmark(sparse_bench SOURCES sparse_bench.cu LIBRARIES residua_sparse_solvers CUDA::cusparse)
residua_add_benchmark(multigrid_bench SOURCES multigrid_bench.cu)
target_include_directories(multigrid_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)  # For the resource that counts.

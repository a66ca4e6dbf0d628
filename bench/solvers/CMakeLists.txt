residua_add_benchmark(sparse_bench SOURCES sparse_bench.cu LIBRARIES residua_sparse_solvers CUDA::cusparse)

if(TARGET residua_sense_reconstruction)
  residua_add_benchmark(sense_bench SOURCES sense_bench.cpp LIBRARIES residua_sense_reconstruction)
endif()

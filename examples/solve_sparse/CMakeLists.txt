residua_add_example(solve_sparse
  SOURCES main.cpp solve.cu
  LIBRARIES residua_sparse_solvers CLI11::CLI11 nlohmann_json::nlohmann_json)

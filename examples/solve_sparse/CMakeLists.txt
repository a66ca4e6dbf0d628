residua_add_example(solve_sparse
  SOURCES main.cpp
  LIBRARIES residua_sparse_plans CLI11::CLI11 nlohmann_json::nlohmann_json)

residua_add_example(solve_tridiag
  SOURCES main.cpp solve.cu
  LIBRARIES residua_precompiled CLI11::CLI11 nlohmann_json::nlohmann_json)

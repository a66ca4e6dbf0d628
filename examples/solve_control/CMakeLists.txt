residua_add_example(solve_control
  SOURCES main.cpp
  LIBRARIES residua_control_solvers CLI11::CLI11 nlohmann_json::nlohmann_json)

if(TARGET residua::mpi)
  residua_add_example(solve_sparse_mpi
    SOURCES main.cpp
    LIBRARIES residua_distributed_solvers CLI11::CLI11 nlohmann_json::nlohmann_json $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

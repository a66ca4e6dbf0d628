if(TARGET residua::mpi AND TARGET recon_sense)
  residua_obtain_libpng()
  residua_add_example(recon_sense_mpi
    SOURCES main.cpp
    LIBRARIES residua::mpi residua_sense_reconstruction PNG::PNG CLI11::CLI11 nlohmann_json::nlohmann_json
              $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

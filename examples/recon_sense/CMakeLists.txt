if(NOT TARGET residua_sense_reconstruction)
  return()
endif()

residua_obtain_libpng()
if(TARGET PNG::PNG)
  residua_add_example(recon_sense
    SOURCES main.cpp
    LIBRARIES residua_sense_reconstruction PNG::PNG CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()

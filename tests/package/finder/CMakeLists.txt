# Passes REQUEST to find_package, and writes down each target that results, with what it links.
cmake_minimum_required(VERSION 3.25)
project(finder LANGUAGES CXX)

find_package(residua ${REQUEST})

file(WRITE ${PROJECT_BINARY_DIR}/targets.txt "")
foreach(name block residua mri fftw mpi)
  if(TARGET residua::${name})
    get_property(libraries TARGET residua::${name} PROPERTY INTERFACE_LINK_LIBRARIES)
    file(APPEND ${PROJECT_BINARY_DIR}/targets.txt "${name}=${libraries}\n")
  endif()
endforeach()

if(TARGET residua::mpi)
  add_executable(heat_mpi ../../../examples/heat_mpi/main.cpp)
  target_link_libraries(heat_mpi PRIVATE residua::mpi)
endif()

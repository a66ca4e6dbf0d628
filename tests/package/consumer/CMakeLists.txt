cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX CUDA)

if(RESIDUA_SOURCE)
  add_subdirectory(${RESIDUA_SOURCE} residua)
else()
  find_package(residua 0.1 REQUIRED)
endif()

add_library(kernels STATIC kernel.cu)
target_link_libraries(kernels PRIVATE residua::block)

add_executable(host_program main.cpp fill.cu)
target_link_libraries(host_program PRIVATE residua::residua)

get_target_property(block_libraries residua::block INTERFACE_LINK_LIBRARIES)
if(block_libraries)
  message(FATAL_ERROR "residua::block must link nothing, but links ${block_libraries}")
endif()

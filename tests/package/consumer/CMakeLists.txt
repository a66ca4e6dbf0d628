cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "75 or later. CUDA 12 would choose 52")
project(consumer LANGUAGES CXX CUDA)

if(RESIDUA_URL)
  include(FetchContent)
  FetchContent_Declare(residua GIT_REPOSITORY ${RESIDUA_URL} GIT_TAG main)
  FetchContent_MakeAvailable(residua)
else()
  find_package(residua 0.1 REQUIRED)
endif()

add_executable(in_kernel in_kernel.cu)
target_link_libraries(in_kernel PRIVATE residua::block)

add_executable(batched batched.cu)
target_link_libraries(batched PRIVATE residua::residua)

add_executable(sparse sparse.cpp)
target_link_libraries(sparse PRIVATE residua::residua)

if(TARGET residua::mri AND TARGET residua::fftw)
  add_executable(mri mri.cpp)
  target_link_libraries(mri PRIVATE residua::mri)
endif()

cmake_minimum_required(VERSION 3.25)

file(STRINGS include/residua/core/version.hpp residua_version REGEX "^#define RESIDUA_VERSION_")
list(TRANSFORM residua_version REPLACE ".* " "")
list(JOIN residua_version . residua_version)
project(residua VERSION ${residua_version}
  DESCRIPTION "Conjugate-gradient solvers that never leave the GPU" LANGUAGES CXX)

option(RESIDUA_BUILD_TESTS "Build the tests, and the examples that they run" ${PROJECT_IS_TOP_LEVEL})
option(RESIDUA_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RESIDUA_BUILD_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(RESIDUA_INSTALL "Install the headers, the CMake package and the command-line solvers" ${PROJECT_IS_TOP_LEVEL})
option(RESIDUA_WARNINGS_AS_ERRORS "Fail on a warning in the tests, benchmarks and examples" OFF)
option(RESIDUA_QUICK_BUILD "Optimise only what the tests spend time in" OFF)

if(RESIDUA_BUILD_TESTS OR RESIDUA_BUILD_BENCHMARKS OR RESIDUA_BUILD_EXAMPLES OR SKBUILD)
  include(cmake/compilers.cmake)
  include(cmake/dependencies.cmake)
  include(cmake/programs.cmake)
  include(cmake/quick.cmake)
endif()

find_package(CUDAToolkit 12.4 REQUIRED)
include(cmake/residua-toolkit.cmake)

add_library(residua_block INTERFACE)
add_library(residua::block ALIAS residua_block)
target_include_directories(residua_block INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(residua_block INTERFACE cxx_std_17 cuda_std_17)

add_library(residua INTERFACE)
add_library(residua::residua ALIAS residua)
target_include_directories(residua INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(residua INTERFACE residua::toolkit)

include(cmake/mri.cmake)
include(cmake/mpi.cmake)
include(cmake/residua-batched.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/reference.cmake)
endif()

if(RESIDUA_INSTALL)
  include(cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)  # A build has one CPack configuration, which is the enclosing project's.
    include(cmake/archive.cmake)
  endif()
endif()

if(RESIDUA_BUILD_TESTS OR RESIDUA_BUILD_BENCHMARKS OR RESIDUA_BUILD_EXAMPLES OR SKBUILD)
  include(cmake/solvers.cmake)
endif()
if(RESIDUA_BUILD_EXAMPLES OR RESIDUA_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(RESIDUA_BUILD_EXAMPLES AND RESIDUA_INSTALL)
  include(cmake/install-solvers.cmake)
endif()
if(RESIDUA_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(RESIDUA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(RESIDUA_BUILD_TESTS OR SKBUILD)  # SKBUILD is set when pip builds the Python package.
  add_subdirectory(python)
endif()

# residua::mpi: sparse CG over MPI's ranks. Nothing else depends on it.

# A project that includes residua finds MPI first, if it wants this target. Any other is spared the search.
if(RESIDUA_BUILD_TESTS OR RESIDUA_BUILD_BENCHMARKS OR RESIDUA_BUILD_EXAMPLES)
  option(RESIDUA_WITH_MPI "Look for MPI, and build the programs that use it" ON)
  if(RESIDUA_WITH_MPI AND NOT TARGET MPI::MPI_CXX)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI 3.0 QUIET COMPONENTS CXX)
    if(NOT MPI_CXX_FOUND)
      message(STATUS "MPI is missing, so residua::mpi and its programs are left out")
    endif()
  endif()
endif()

# Defined even without MPI, as the machine that uses an installed package may have it.
add_library(residua_mpi INTERFACE)
target_link_libraries(residua_mpi INTERFACE residua MPI::MPI_CXX)

if(TARGET MPI::MPI_CXX)
  add_library(residua::mpi ALIAS residua_mpi)
endif()

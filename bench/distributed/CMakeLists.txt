if(NOT TARGET residua_distributed_solvers)
  return()
endif()

residua_add_benchmark(distributed_bench OWN_MAIN SOURCES scaling.cpp LIBRARIES residua_distributed_solvers)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc)
endif()
if(PETSC_FOUND)
  target_link_libraries(distributed_bench PRIVATE PkgConfig::PETSC)
  target_compile_definitions(distributed_bench PRIVATE RESIDUA_WITH_PETSC)
endif()

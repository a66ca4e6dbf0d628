# The solvers over ranks that solve_sparse_mpi, the tests and the benchmark share, compiled once.
set(folder ${PROJECT_SOURCE_DIR}/examples/support/mpi)
add_library(residua_distributed_solvers STATIC ${folder}/jacobi_on_host.cpp ${folder}/rest_on_host.cpp)
target_link_libraries(residua_distributed_solvers PUBLIC residua::mpi residua_sparse_plans)  # It has multigrid.
residua_share_solvers(residua_distributed_solvers)
find_package(OpenMP QUIET COMPONENTS CXX)  # For the tools, which share out the cores.

if(RESIDUA_QUICK_BUILD)
  set_source_files_properties(${folder}/jacobi_on_host.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
endif()
if(RESIDUA_SPARES_GPU_PROGRAMS)
  target_compile_definitions(residua_distributed_solvers PUBLIC RESIDUA_SPARES_GPU_PROGRAMS)
else()
  target_sources(residua_distributed_solvers PRIVATE ${folder}/on_device.cu)
endif()

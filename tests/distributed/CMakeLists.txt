if(NOT TARGET residua::mpi)
  add_test(NAME distributed COMMAND ${CMAKE_COMMAND} -E echo "needs MPI")
  set_tests_properties(distributed PROPERTIES SKIP_REGULAR_EXPRESSION "needs MPI")
  return()
endif()

# Open MPI's ranks stay on this machine, may outnumber its cores, and yield while they wait. Other MPIs ignore these.
set(mpi_environment
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo
  OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMP_NUM_THREADS=1)

function(residua_run_on_ranks program)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  foreach(ranks 1 2 3 5)
    set(run ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:${program}> --order decl)
    add_test(NAME ${program}/${ranks} COMMAND ${run} ~[data])
    add_test(NAME ${program}/${ranks}/data COMMAND ${run} [data])
    # MPI never frees some of its memory.
    set_tests_properties(${program}/${ranks} ${program}/${ranks}/data PROPERTIES
      ENVIRONMENT "${mpi_environment};ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0"
      SKIP_REGULAR_EXPRESSION ${residua_all_cases_skipped} TIMEOUT 300)
  endforeach()
endfunction()

residua_add_program(distributed_tests tests SOURCES main.cpp on_host.cpp in_emulator.cpp
  LIBRARIES residua_distributed_solvers Catch2::Catch2 tridiag_oracle simt)
set_source_files_properties(in_emulator.cpp PROPERTIES COMPILE_OPTIONS "${residua_sanitizers};-UNDEBUG")
target_link_options(distributed_tests PRIVATE ${residua_sanitizers} LINKER:--as-needed)
residua_run_on_ranks(distributed_tests)

if(RESIDUA_SPARES_GPU_PROGRAMS)
  # The solvers' kernels are compiled only here then, and share the parse of their headers with the cases.
  residua_add_test(distributed_device_tests NEEDS_GPU SOURCES on_device.cu LIBRARIES residua::mpi)
  target_compile_options(distributed_device_tests PRIVATE --pre-include=${PROJECT_SOURCE_DIR}/examples/support/mpi/on_device.cu)
  target_compile_definitions(distributed_device_tests PRIVATE RESIDUA_SPARES_GPU_PROGRAMS)
  target_include_directories(distributed_device_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
else()
  residua_add_program(distributed_device_tests tests SOURCES main.cpp on_device.cu
    LIBRARIES residua_distributed_solvers Catch2::Catch2 tridiag_oracle)
  residua_run_on_ranks(distributed_device_tests)
  # Each rank runs under a tool of its own.
  residua_add_compute_sanitizer_runs(distributed_device_tests ARGUMENTS --order decl
    LAUNCHER ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ENVIRONMENT ${mpi_environment})
endif()

set(programs MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}
  SOLVE_SPARSE=$<TARGET_FILE:solve_sparse> SOLVE_SPARSE_MPI=$<TARGET_FILE:solve_sparse_mpi>
  BATCH_MPI=$<TARGET_FILE:batch_mpi> HEAT_MPI=$<TARGET_FILE:heat_mpi>)
set(all_cases sparse_tool.Solving sparse_tool.SolvingOnGpu sparse_tool.RealMatrices sparse_tool.RealMatricesOnGpu
              sparse_tool.Faults short_examples.ShortExamples)
if(TARGET recon_sense_mpi)
  list(APPEND programs RECON_SENSE=$<TARGET_FILE:recon_sense> RECON_SENSE_MPI=$<TARGET_FILE:recon_sense_mpi>
       RECON_SENSE_HAS_FFTW=$<TARGET_EXISTS:residua::fftw>)
  list(APPEND all_cases scan_tool.Scans scan_tool.ScansOnGpu)
endif()

# One CTest test a class, so that a missing GPU or data set shows as a skip.
foreach(cases IN LISTS all_cases)
  residua_add_python_test(distributed_programs/${cases} ../solve_sparse/run_cases.py ${cases})
  set_tests_properties(distributed_programs/${cases} PROPERTIES
    ENVIRONMENT "${programs};${mpi_environment}" SKIP_RETURN_CODE 4 TIMEOUT 600)
  set_property(TEST distributed_programs/${cases} APPEND PROPERTY
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/recon_sense)
endforeach()

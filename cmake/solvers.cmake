# Solvers that several of residua's own programs and its Python package share, compiled once.

function(residua_share_solvers name)
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/examples)
  # Otherwise position-independent code may not inline one exported function into another.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-fno-semantic-interposition)
  residua_enable_warnings(${name})
  find_package(OpenMP QUIET COMPONENTS CXX)  # Lets the CPU back ends use every core.
  if(OpenMP_CXX_FOUND)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)
    target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX)
  endif()
endfunction()

# residua_add_solvers(name SOURCES ... LIBRARIES ...): the sources are in examples/support/precompiled/.
function(residua_add_solvers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/examples/support/precompiled/)
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES})
  residua_share_solvers(${name})
endfunction()

set(residua_batched_method automatic)
if(SKBUILD)
  set(residua_batched_method cholesky)  # The Python package has no use for PCG's kernels.
endif()
residua_add_batched_library(residua_precompiled TYPES float double METHODS ${residua_batched_method})
residua_share_solvers(residua_precompiled)
residua_keep_optimised(residua_precompiled)

residua_add_solvers(residua_sparse_solvers
  SOURCES sparse_solvers_real.cu sparse_solvers_complex.cu LIBRARIES residua::residua)
residua_keep_optimised(residua_sparse_solvers LEVEL 1)
residua_add_solvers(residua_sparse_plans
  SOURCES sparse_plan_on_host.cpp sparse_plan_on_device.cu LIBRARIES residua_sparse_solvers)
residua_add_solvers(residua_control_solvers SOURCES control_solvers.cu LIBRARIES residua::residua)
residua_keep_optimised(residua_control_solvers LEVEL 2)
if(TARGET residua::mri)
  residua_add_solvers(residua_sense_reconstruction
    SOURCES sense_on_host.cpp sense_on_device.cu LIBRARIES residua::mri)
  residua_keep_optimised(residua_sense_reconstruction LEVEL 2 LANGUAGES CXX)
endif()

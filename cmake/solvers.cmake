# Solvers that several of residua's own programs share, compiled once.

# residua_add_solvers(name SOURCES ... LIBRARIES ...): the sources are in examples/support/precompiled/.
function(residua_add_solvers name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/examples/support/precompiled/)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES})
  residua_enable_warnings(${name})
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${OpenMP_CXX_FLAGS}>)
    target_link_libraries(${name} PRIVATE OpenMP::OpenMP_CXX)
  endif()
endfunction()

residua_add_solvers(residua_sparse_solvers
  SOURCES sparse_solvers_real.cu sparse_solvers_complex.cu LIBRARIES residua::residua)
residua_keep_optimised(residua_sparse_solvers LEVEL 1)
residua_add_solvers(residua_control_solvers SOURCES control_solvers.cu LIBRARIES residua::residua)
residua_keep_optimised(residua_control_solvers LEVEL 2)
if(TARGET residua::mri)
  residua_add_solvers(residua_sense_reconstruction
    SOURCES sense_on_host.cpp sense_on_device.cu LIBRARIES residua::mri)
  residua_keep_optimised(residua_sense_reconstruction LEVEL 2 LANGUAGES CXX)
endif()

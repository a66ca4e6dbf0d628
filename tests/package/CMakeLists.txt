# Builds and runs programs that use residua, outside the checkout, in each of the ways that a user can get it.
set(environment
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}
  RESIDUA_BUILD_DIR=${PROJECT_BINARY_DIR} RESIDUA_VERSION=${PROJECT_VERSION}
  CMAKE_COMMAND=${CMAKE_COMMAND} CPACK_COMMAND=${CMAKE_CPACK_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR}
  CXX=${CMAKE_CXX_COMPILER} CUDACXX=${CMAKE_CUDA_COMPILER} CUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..
  CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} CMAKE_CUDA_COMPILER_LAUNCHER=${CMAKE_CUDA_COMPILER_LAUNCHER}
  UNOPTIMISED_PTX=${RESIDUA_UNOPTIMISED_PTX}
  HAS_MPI=$<TARGET_EXISTS:MPI::MPI_CXX>
  HAS_CUFFT=$<TARGET_EXISTS:CUDA::cufft> HAS_RECON_SENSE=$<TARGET_EXISTS:recon_sense>)
if(TARGET residua::fftw)
  list(APPEND environment FFTW_ROOT=${RESIDUA_FFTW_INCLUDE_DIR}/..)
endif()

set(all_cases consumers.Archive consumers.Fetched consumers.BareNvcc dependencies.Dependencies)
if(RESIDUA_INSTALL)
  list(APPEND all_cases consumers.Installed components.Components precompiled.Precompiled)
  if(RESIDUA_BUILD_EXAMPLES)
    list(APPEND all_cases solvers.InstalledSolvers)
  endif()
endif()

# One CTest test a class.
foreach(cases IN LISTS all_cases)
  residua_add_python_test(package/${cases} ../solve_sparse/run_cases.py ${cases})
  set_tests_properties(package/${cases} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 4)
endforeach()

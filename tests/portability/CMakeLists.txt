# Optimised kernels of every area, assembled for each family of GPUs. The tests call nvcc themselves, so a quick build
# changes nothing in them.
set(RESIDUA_OLDEST_NVCC "" CACHE FILEPATH "The nvcc of CUDA 12.4, for the test that the headers compile with it")

set(own ${CMAKE_CUDA_COMPILER})
set(for_oldest -DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
  list(APPEND own ${for_oldest})
endif()

# residua_add_portability_test(probe name [options of check.py...] nvcc [flags...])
function(residua_add_portability_test probe name)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND ARGN -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  residua_add_compile_test(portability/${probe}/${name} check.py
    --probe ${CMAKE_CURRENT_SOURCE_DIR}/${probe}.cu --later-nvcc ${CMAKE_CUDA_COMPILER} ${ARGN})
  set_tests_properties(portability/${probe}/${name} PROPERTIES COST 100)  # The longest tests start first.
endfunction()

# A GPU after the H100 runs a program for sm_90 from its PTX. CUDA 12.8 is the first to know sm_120.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  set(and_sm_120 --later-sm 120)
  residua_add_portability_test(block sm_120 --sm 120 ${own})
endif()

residua_add_portability_test(block sm_75 --sm 75 ${own})
residua_add_portability_test(block sm_87 --sm 87 ${own})
residua_add_portability_test(batched sm_75 --sm 75 --later-sm 87 ${own})
residua_add_portability_test(library sm_75 --sm 75 --later-sm 87 ${own})
residua_add_portability_test(control sm_75 --sm 75 ${own})
residua_add_portability_test(control_block sm_75 --sm 75 ${own})

file(GLOB every_header CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/residua/*.*)
list(TRANSFORM every_header PREPEND --pre-include=)
if(TARGET residua::mpi)
  list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem= OUTPUT_VARIABLE mpi_folders)
  list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
  list(APPEND every_header ${mpi_folders} ${mpi_definitions})
else()
  list(FILTER every_header EXCLUDE REGEX "/distributed\\.hpp$")
endif()

# The oldest toolkit gets sm_90, as that compiles the code for clusters too. Only block/ and batched/ have device code
# that depends on the toolkit, so only they are compiled for sm_90 by both.
if(RESIDUA_OLDEST_NVCC)
  set(oldest --sm 90 ${and_sm_120} --host ${RESIDUA_OLDEST_NVCC} ${for_oldest})
  foreach(probe block batched control control_block)
    residua_add_portability_test(${probe} sm_90_with_oldest_nvcc ${oldest})
  endforeach()
  residua_add_portability_test(library sm_90_with_oldest_nvcc ${oldest} ${every_header})
else()
  set(with_host --host)
  residua_add_portability_test(library sm_90 --sm 90 ${and_sm_120} --host ${own} ${every_header})
  foreach(probe control control_block)
    residua_add_portability_test(${probe} sm_90 --sm 90 ${and_sm_120} --host ${own})
  endforeach()
endif()
residua_add_portability_test(block sm_90 --sm 90 ${with_host} ${own})
residua_add_portability_test(batched sm_90 --sm 90 ${and_sm_120} ${with_host} ${own})

# These need the optimiser too: the linker refuses a call to a function that takes more registers than its kernel may.
# The control solvers' batched kernel is left out: control_block has its code, and compiles sooner.
foreach(probe block batched control_block library)
  residua_add_portability_test(${probe} relocatable_with_fast_math --sm 90 --relocatable ${own} --use_fast_math)
endforeach()

residua_add_compile_test(portability/resources test_resources.py ${CMAKE_CUDA_COMPILER})

residua_add_python_test(portability/default_architectures test_architectures.py ${CMAKE_COMMAND} ${CMAKE_CUDA_COMPILER})

residua_add_compile_test(portability/floating_point test_floating_point.py
  ${CMAKE_CUDA_COMPILER} ${CMAKE_CXX_COMPILER} ${CUDAToolkit_INCLUDE_DIRS})

# RESIDUA_QUICK_BUILD: every source is compiled with its warnings, but only what tests spend time in is optimised.

if(RESIDUA_QUICK_BUILD)
  # Removed rather than overridden, as nvcc refuses a second level.
  foreach(language CXX CUDA)
    string(REPLACE "-O3" "" CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
  endforeach()

  # g++ spends a tenth of its time collecting garbage, which this puts off until it has 2 GiB.
  cmake_host_system_information(RESULT mebibytes QUERY TOTAL_PHYSICAL_MEMORY)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  math(EXPR mebibytes_a_core "${mebibytes} / ${cores}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND mebibytes_a_core GREATER 3500)
    string(APPEND CMAKE_CXX_FLAGS " --param=ggc-min-heapsize=1048576")
    string(APPEND CMAKE_CUDA_FLAGS " -Xcompiler=--param=ggc-min-heapsize=1048576")
  endif()

  # Without a GPU no kernel runs, so unoptimised PTX will do. --fdevice-syntax-only would be quicker still, but it
  # accepts a kernel that calls a host function.
  if(NOT CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set(RESIDUA_SPARES_GPU_PROGRAMS ON)  # Those marked NEEDS_GPU are compiled, but not linked.
    if("${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${RESIDUA_ANY_GPU}")
      set(CMAKE_CUDA_ARCHITECTURES 90)  # It has the code for clusters too. tests/portability compiles for the others.
    endif()
    list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[a-z]?)(-real)?$" "\\1-virtual")
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
      set(RESIDUA_UNOPTIMISED_PTX --Ofast-compile=max)
      string(APPEND CMAKE_CUDA_FLAGS " ${RESIDUA_UNOPTIMISED_PTX}")
    endif()
  endif()
endif()

# For host code that would lose more time running than a quick build saves compiling, or that tests the optimiser.
# residua_keep_optimised(target [LEVEL 3] [LANGUAGES CXX,CUDA])
function(residua_keep_optimised target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LEVEL;LANGUAGES" "")
  if(NOT arg_LEVEL)
    set(arg_LEVEL 3)
  endif()
  if(NOT arg_LANGUAGES)
    set(arg_LANGUAGES CXX,CUDA)
  endif()
  if(RESIDUA_QUICK_BUILD)
    target_compile_options(${target} PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:${arg_LANGUAGES}>>:-O${arg_LEVEL}>)
  endif()
endfunction()

# Compiler defaults for residua's own programs. A project that only uses the headers never reads this file.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
endif()

# NVIDIA's installers leave nvcc off the PATH.
if(NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH
               PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin REQUIRED)
endif()

if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  set(architectures_are_given ON)
endif()
enable_language(CUDA)  # Probes for a GPU, and caches nvcc's own default, which is the oldest it supports.

# Every supported GPU runs one of these, and RTX cards and the Orin get code that avoids double. An A100 and an Orin
# compile the PTX for sm_75. Before CUDA 12.8, RTX 50 has only the PTX for sm_90.
set(RESIDUA_ANY_GPU 75 86-real 90)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND RESIDUA_ANY_GPU 120-real)
endif()

if(NOT architectures_are_given)
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE native)
  elseif(SKBUILD)  # Each architecture would add minutes to `pip install`. Every supported GPU's driver compiles this.
    set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE 75-virtual)
  else()
    set_property(CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY VALUE ${RESIDUA_ANY_GPU})
  endif()
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The linter reads each file's include path from the database, so it must not hide in a response file.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CUDA_USE_RESPONSE_FILE_FOR_INCLUDES OFF)

function(residua_enable_warnings target)
  set(warnings -Wall -Wextra -Wshadow -Wconversion)
  list(JOIN warnings "," forwarded)
  # -Wpedantic objects to the line markers in the host code that nvcc generates.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-Wpedantic>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${forwarded}>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${RESIDUA_WARNINGS_AS_ERRORS})
endfunction()

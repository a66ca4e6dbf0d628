# residua::toolkit: C++20 and the parts of the CUDA toolkit that residua::residua needs. An installed package
# reads this file too, so the answers come from the consumer's toolkit and CMake, not from the installer's.
if(TARGET residua::toolkit)
  return()
endif()

# From CUDA 13 on, libcu++ and CUB lie outside the runtime's include directory. They must be of the same toolkit as
# its headers, and on a machine that has two, CMake may have taken the libraries from the other.
list(GET CUDAToolkit_INCLUDE_DIRS 0 residua_toolkit_headers)
find_package(CCCL CONFIG REQUIRED COMPONENTS libcudacxx CUB
             HINTS "${residua_toolkit_headers}/../lib/cmake" "${CUDAToolkit_LIBRARY_DIR}/cmake")
unset(residua_toolkit_headers)

add_library(residua::toolkit INTERFACE IMPORTED GLOBAL)
target_compile_features(residua::toolkit INTERFACE cxx_std_20)
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  target_compile_options(residua::toolkit INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20>)
else()
  target_compile_features(residua::toolkit INTERFACE cuda_std_20)
endif()

# The libcu++ of CUDA 12.4 declares cuda::stream_ref only on request.
if(CCCL_VERSION VERSION_LESS 3)
  target_compile_definitions(residua::toolkit INTERFACE LIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE)
endif()

# A program must hold one runtime only, so follow the choice that the consuming target makes for its kernels.
target_link_libraries(residua::toolkit INTERFACE
  $<IF:$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>,CUDA::cudart,CUDA::cudart_static>
  CUDA::cublas CCCL::libcudacxx CCCL::CUB)

residua_add_test(block_emulated SOURCES in_emulator.cpp LIBRARIES simt tridiag_oracle SANITIZE)
residua_add_test(block_device NEEDS_GPU SOURCES on_device.cu LIBRARIES tridiag_oracle)
residua_add_test(block_fast_math NEEDS_GPU SOURCES fast_math.cu LIBRARIES tridiag_oracle)
target_compile_options(block_fast_math PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)

set(architectures 75 86 90)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 120)
endif()
foreach(sm IN LISTS architectures)
  residua_add_compile_test(block/pcg_fits_64_registers/sm_${sm} register_limit.py ${CMAKE_CUDA_COMPILER} -arch=sm_${sm}
    -$<IF:$<EQUAL:${sm},90>,U,D>FEW_SIZES -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/register_limit.cu)
endforeach()

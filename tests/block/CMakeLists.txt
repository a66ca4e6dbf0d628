residua_add_test(block_emulated SOURCES in_emulator.cpp LIBRARIES simt tridiag_oracle SANITIZE)
residua_add_test(block_device NEEDS_GPU SOURCES on_device.cu LIBRARIES tridiag_oracle)

add_test(NAME block/pcg_fits_64_registers
  COMMAND ${CMAKE_COMMAND} -DNVCC=${CMAKE_CUDA_COMPILER} -DINCLUDE=${PROJECT_SOURCE_DIR}/include
          -P ${CMAKE_CURRENT_SOURCE_DIR}/register_limit.cmake)

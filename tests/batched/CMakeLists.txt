residua_add_test(batched_test SOURCES batched_test.cu LIBRARIES tridiag_oracle residua_precompiled)
residua_add_test(batched_without_nvcc SOURCES without_nvcc.cpp LIBRARIES tridiag_oracle)
residua_add_python_test(batched/misuse test_method_misuse.py ${CMAKE_CXX_COMPILER} ${CUDAToolkit_INCLUDE_DIRS})
residua_add_test(tiles_emulated SOURCES tiles_in_emulator.cpp LIBRARIES simt tridiag_oracle SANITIZE)
residua_add_test(batched_emulated SOURCES in_emulator.cpp LIBRARIES simt tridiag_oracle SANITIZE)
# Its cases are in float, and block_emulated has the sums in double.
target_compile_definitions(batched_emulated PRIVATE RESIDUA_SLOW_DOUBLE=1)

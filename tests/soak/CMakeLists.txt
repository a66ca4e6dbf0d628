find_package(Threads REQUIRED)

residua_add_test(soak_tests SOURCES soak_tests.cu allocation_count.cpp
  LIBRARIES residua_precompiled residua_sparse_solvers tridiag_oracle Threads::Threads)
foreach(function cudaMalloc cudaFree cudaMallocAsync cudaFreeAsync)
  target_link_options(soak_tests PRIVATE LINKER:--wrap=${function})
endforeach()

if(TARGET residua_sense_reconstruction)
  target_link_libraries(soak_tests PRIVATE residua_sense_reconstruction)
  target_compile_definitions(soak_tests PRIVATE SOAK_WITH_MRI)
endif()

if(TARGET residua::mri)
  residua_add_benchmark(mri_operators_bench SOURCES operators_bench.cu LIBRARIES residua::mri)
endif()

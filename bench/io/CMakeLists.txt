residua_add_benchmark(io_bench SOURCES matrix_market.cpp)

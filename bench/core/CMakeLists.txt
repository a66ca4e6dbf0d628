residua_add_benchmark(core_bench SOURCES algebra.cu guard.cpp)

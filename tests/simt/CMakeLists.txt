# Sources rather than a library, so that they are compiled with each program's sanitizers.
add_library(simt INTERFACE)
target_sources(simt INTERFACE simt.cpp fibre.cpp)

residua_add_test(simt_test SOURCES simt_test.cpp LIBRARIES simt SANITIZE)

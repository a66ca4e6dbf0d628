# For programs that are built with SANITIZE. They spend much of their time in it, so it is optimised in every build.
add_library(simt STATIC simt.cpp fibre.cpp)
target_include_directories(simt PRIVATE ..)
target_link_libraries(simt PRIVATE residua::residua)
target_compile_options(simt PRIVATE ${residua_sanitizers} -O2)
residua_enable_warnings(simt)

residua_add_test(simt_test SOURCES simt_test.cpp LIBRARIES simt SANITIZE)

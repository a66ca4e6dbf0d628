# All but the command line is a library, which the tests link too.
add_library(kalman_smoother STATIC smoother.cu plot.cpp)
target_include_directories(kalman_smoother PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(kalman_smoother PUBLIC residua::residua PRIVATE residua_precompiled)
residua_enable_warnings(kalman_smoother)
residua_keep_optimised(kalman_smoother)

residua_add_example(kalman SOURCES main.cpp LIBRARIES kalman_smoother CLI11::CLI11)

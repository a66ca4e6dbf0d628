# All but the command line is a library, which the tests link too.
add_library(trajectory_controller STATIC solver.cu controller.cu plot.cpp)
target_include_directories(trajectory_controller PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(trajectory_controller PUBLIC residua::residua)
residua_enable_warnings(trajectory_controller)
residua_keep_optimised(trajectory_controller LEVEL 2)
# A first build waits for this file, which with no GPU visible is compiled for several architectures.
set_source_files_properties(solver.cu PROPERTIES COMPILE_OPTIONS --threads=0)

residua_add_example(trajectory SOURCES main.cpp LIBRARIES trajectory_controller CLI11::CLI11)

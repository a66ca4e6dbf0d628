# All but the command line is a library, which the tests link too.
add_library(trajectory_planner STATIC planner.cu plot.cpp)
target_include_directories(trajectory_planner PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(trajectory_planner PUBLIC residua::residua)
residua_enable_warnings(trajectory_planner)

residua_add_example(trajectory SOURCES main.cpp LIBRARIES trajectory_planner CLI11::CLI11)

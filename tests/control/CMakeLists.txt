add_library(control_oracle STATIC instance.cpp planted.cpp)
target_include_directories(control_oracle PRIVATE ..)
target_link_libraries(control_oracle PRIVATE residua::residua)
residua_enable_warnings(control_oracle)
residua_keep_optimised(control_oracle LEVEL 1)

residua_add_test(control_tests SOURCES on_cpu.cpp LIBRARIES control_oracle residua_control_solvers)
residua_add_test(control_emulated SOURCES in_emulator.cpp LIBRARIES simt control_oracle SANITIZE)
target_compile_options(control_emulated PRIVATE -O0)  # Optimising it would take longer than running it does.
residua_add_test(control_device_tests NEEDS_GPU SOURCES on_device.cu LIBRARIES control_oracle residua_control_solvers)

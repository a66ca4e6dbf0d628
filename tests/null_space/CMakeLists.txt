residua_add_test(null_space_tests SOURCES solving.cpp LIBRARIES residua_sparse_plans)
residua_add_compute_sanitizer_runs(null_space_tests)

residua_add_test(null_space_device_tests NEEDS_GPU SOURCES on_device.cu)
target_include_directories(null_space_device_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)

residua_add_test(null_space_emulated SOURCES in_emulator.cpp LIBRARIES simt SANITIZE)
target_compile_options(null_space_emulated PRIVATE -O0)  # Optimising it would take longer than running it does.

if(TARGET pressure)
  # The divergence is that of the velocities, which the solver never sees.
  string(REPEAT "[0-9.]+ s: converged in 1?[0-9] iterations, [^\n]*e-(0[89]|1.) of the divergence left\n" 4 lines)
  add_test(NAME pressure COMMAND pressure ${CMAKE_CURRENT_BINARY_DIR}/pressure.png 16)
  set_tests_properties(pressure PROPERTIES PASS_REGULAR_EXPRESSION "^${lines}$")
  add_test(NAME pressure/help COMMAND pressure --help)
endif()

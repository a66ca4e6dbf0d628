residua_add_test(trajectory_tests SOURCES dynamics.cpp gauss_newton.cpp control.cpp LIBRARIES trajectory_controller)
residua_add_compute_sanitizer_runs(trajectory_tests)  # Its kernels are in the library.
residua_add_python_test(trajectory_program test_program.py $<TARGET_FILE:trajectory>)

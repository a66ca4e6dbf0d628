residua_add_test(kalman_tests SOURCES smoothing.cpp LIBRARIES kalman_smoother)
residua_add_compute_sanitizer_runs(kalman_tests)  # Its kernels are in the library.
residua_add_python_test(kalman_program test_kalman.py $<TARGET_FILE:kalman>)

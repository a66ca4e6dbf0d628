residua_add_test(cpu_tests SOURCES instruction_sets.cpp LIBRARIES tridiag_oracle SANITIZE)

residua_add_python_test(cpu/arm test_arm.py ${CUDAToolkit_INCLUDE_DIRS})
set_tests_properties(cpu/arm PROPERTIES SKIP_RETURN_CODE 4)

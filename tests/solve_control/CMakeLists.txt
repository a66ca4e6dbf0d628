set(environment
  SOLVE_CONTROL=$<TARGET_FILE:solve_control>
  PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}
  OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1)  # Beside other tests, spinning threads would take most of the time.

# One CTest test a class, so that a missing GPU, data set or package shows as a skip.
foreach(cases reading.Reading writing.Writing steering.Steering steering.SteeringOnGpu
              steering.RealProblems steering.RealProblemsOnGpu
              against_clarabel.AgainstClarabel against_clarabel.AgainstClarabelOnGpu)
  residua_add_python_test(solve_control_program/${cases} ../solve_sparse/run_cases.py ${cases})
  set_tests_properties(solve_control_program/${cases} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 4)
endforeach()

# One CTest test a file, so that a missing package or GPU shows as a skip: pytest then collects nothing, and returns 5.
set(environment
  PYTHONPATH=${PROJECT_BINARY_DIR}/python
  TORCHINDUCTOR_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/inductor
  OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1)  # Beside other tests, spinning threads would take most of the time.

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME python/${name} COMMAND Python::Interpreter -m pytest ${file})
  set_tests_properties(python/${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 5)
endforeach()

residua_add_test(io_tests SANITIZE
  SOURCES npy_reading.cpp npy_refusals.cpp npy_writing.cpp output_file.cpp)

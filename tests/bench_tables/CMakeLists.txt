find_package(Python3 3.10 QUIET COMPONENTS Interpreter)

add_test(NAME bench_tables COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_tables.py)
if(NOT Python3_Interpreter_FOUND)
  set_tests_properties(bench_tables PROPERTIES DISABLED ON)
endif()

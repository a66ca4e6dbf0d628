residua_add_test(program_tests SOURCES program_test.cu)
target_include_directories(program_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
residua_add_test(program_emulated SOURCES in_emulator.cpp LIBRARIES simt SANITIZE)
target_compile_options(program_emulated PRIVATE -O0)  # Optimising it would take longer than running it does.
residua_add_compile_test(program/named_lowerings test_named_lowerings.py ${CMAKE_CUDA_COMPILER})

if(TARGET power_iteration)
  add_test(NAME power_iteration COMMAND power_iteration)
endif()

residua_add_test(multigrid_tests SOURCES host.cpp LIBRARIES simt SANITIZE)
residua_add_test(multigrid_device_tests SOURCES device.cu NEEDS_GPU)
foreach(program multigrid_tests multigrid_device_tests)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/bench)  # For the model problems.
endforeach()
target_include_directories(multigrid_device_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)

add_library(operator_references STATIC references.cpp)
target_include_directories(operator_references PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(operator_references PRIVATE residua::residua Catch2::Catch2 nlohmann_json::nlohmann_json)
residua_enable_warnings(operator_references)

residua_add_test(operators_host_tests SANITIZE SOURCES host.cpp known_mistakes.cpp LIBRARIES operator_references)
residua_add_test(operators_device_tests NEEDS_GPU SOURCES device.cu LIBRARIES operator_references)

# Optimising the host code of these tests would take far longer than running it does.
target_compile_options(operator_references PRIVATE -O0)
target_compile_options(operators_host_tests PRIVATE -O0)

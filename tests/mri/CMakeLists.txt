if(NOT TARGET residua::mri)
  return()
endif()

add_library(mri_oracle STATIC oracle.cpp)
target_include_directories(mri_oracle PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mri_oracle PRIVATE residua::residua Catch2::Catch2)
residua_enable_warnings(mri_oracle)
residua_keep_optimised(mri_oracle LEVEL 1)

residua_add_test(mri_device_tests NEEDS_GPU SOURCES device.cu LIBRARIES residua::mri mri_oracle)

if(TARGET residua::fftw)
  residua_add_test(mri_host_tests SANITIZE SOURCES host.cpp in_emulator.cpp LIBRARIES residua::mri mri_oracle simt)
endif()

if(TARGET residua_sense_reconstruction)
  residua_add_test(sense_tests SOURCES sense_test.cpp
    LIBRARIES residua_sense_reconstruction mri_oracle nlohmann_json::nlohmann_json)
  target_include_directories(sense_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  residua_add_compute_sanitizer_runs(sense_tests)
endif()

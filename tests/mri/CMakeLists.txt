if(NOT TARGET residua::mri)
  return()
endif()

add_library(mri_oracle STATIC oracle.cpp)
target_include_directories(mri_oracle PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mri_oracle PRIVATE residua::residua Catch2::Catch2)
residua_enable_warnings(mri_oracle)

residua_add_test(mri_device_tests NEEDS_GPU SOURCES device.cu LIBRARIES residua::mri mri_oracle)

if(TARGET residua::fftw)
  residua_add_test(mri_host_tests SANITIZE SOURCES host.cpp in_emulator.cpp LIBRARIES residua::mri mri_oracle simt)
endif()

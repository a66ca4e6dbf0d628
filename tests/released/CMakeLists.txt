# Every name and spelling that the manual of release 0.1.0 shows. If a change to the library breaks these files, it breaks
# users' programs: mend the library, or give the upgrade step in docs/changelog.md before you edit them.
# A pair of comments such as `// [algebra]` marks an example of docs/reference.
residua_add_test(released_host_tests SOURCES released_host.cpp LIBRARIES residua_precompiled)
residua_add_test(released_device_tests NEEDS_GPU SOURCES released_device.cu LIBRARIES residua_sparse_solvers)
target_compile_options(released_host_tests PRIVATE -O0)  # Optimising would take far longer than running does.

if(TARGET residua::mri)
  target_link_libraries(released_host_tests PRIVATE residua::mri)
  target_link_libraries(released_device_tests PRIVATE residua::mri)
  target_compile_definitions(released_device_tests PRIVATE RELEASED_WITH_CUFFT)
endif()

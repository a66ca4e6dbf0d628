# The install component `headers`: they and a package for find_package(residua). No path and nothing of this
# machine's toolkit is recorded, so the prefix may be moved, or packed for another machine.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/residua)

# A file for each target, so that a consumer needs only the dependencies of those that it asks for.
foreach(target residua_block residua residua_mri residua_mpi)
  string(REPLACE residua_ "" name ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT ${name}-target INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${name}-target NAMESPACE residua:: DESTINATION ${package_dir} COMPONENT headers)
endforeach()
install(DIRECTORY include/residua TYPE INCLUDE COMPONENT headers)
install(FILES LICENSE TYPE DOC COMPONENT headers)

write_basic_package_version_file(residua-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/residua-batched.cmake cmake/residua-config.cmake cmake/residua-fftw.cmake cmake/residua-toolkit.cmake
              ${PROJECT_BINARY_DIR}/residua-config-version.cmake
        DESTINATION ${package_dir} COMPONENT headers)

# The headers and a package for find_package(residua). No path is recorded, so the prefix may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/residua)

set_target_properties(residua_block PROPERTIES EXPORT_NAME block)
install(TARGETS residua_block residua EXPORT residua-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT residua-targets NAMESPACE residua:: DESTINATION ${package_dir})
if(TARGET residua_mri)
  install(TARGETS residua_mri EXPORT residua-mri-targets)
  install(EXPORT residua-mri-targets NAMESPACE residua:: DESTINATION ${package_dir})
endif()
install(DIRECTORY include/residua TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

write_basic_package_version_file(residua-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/residua-config.cmake cmake/residua-fftw.cmake cmake/residua-toolkit.cmake
              ${PROJECT_BINARY_DIR}/residua-config-version.cmake
        DESTINATION ${package_dir})

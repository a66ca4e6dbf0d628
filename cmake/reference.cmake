# The target `reference` writes the API reference to api/index.html in the build folder. It needs Doxygen.
set(folder ${PROJECT_BINARY_DIR}/api)
add_custom_target(reference
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}
  COMMAND ${CMAKE_COMMAND} -E env RESIDUA_VERSION=${PROJECT_VERSION} RESIDUA_REFERENCE_DIR=${folder}
          doxygen docs/reference/Doxyfile
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Writing ${folder}/index.html with doxygen"
  VERBATIM)

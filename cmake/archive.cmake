# `cpack` packs the install component `headers` as residua-VERSION.tar.gz, which serves every platform.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME residua-${PROJECT_VERSION})
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};residua;headers;/")
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

# Read by find_package(residua). Defines residua::block and residua::residua.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12.4)

include("${CMAKE_CURRENT_LIST_DIR}/residua-toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/residua-targets.cmake")

# Read by find_package(residua). Defines residua::block and residua::residua, and for the component `mri`
# residua::mri.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12.4)

include("${CMAKE_CURRENT_LIST_DIR}/residua-toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/residua-targets.cmake")

set(residua_mri_FOUND FALSE)
if("mri" IN_LIST residua_FIND_COMPONENTS AND TARGET CUDA::cufft
   AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/residua-mri-targets.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/residua-fftw.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/residua-mri-targets.cmake")
  set(residua_mri_FOUND TRUE)
endif()

foreach(residua_component IN LISTS residua_FIND_COMPONENTS)
  if(residua_FIND_REQUIRED_${residua_component} AND NOT residua_${residua_component}_FOUND)
    set(residua_FOUND FALSE)
    set(residua_NOT_FOUND_MESSAGE
        "The component ${residua_component} is missing. The only component is mri, and it needs cuFFT.")
  endif()
endforeach()

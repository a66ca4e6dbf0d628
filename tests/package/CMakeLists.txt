# Builds and runs a project that uses residua, in each of the ways that a user can get it.
set(ways subdirectory)
if(RESIDUA_INSTALL)
  list(APPEND ways installed)
endif()

foreach(way IN LISTS ways)
  add_test(NAME package/${way} COMMAND ${CMAKE_COMMAND}
    -Dway=${way} -Dwork=${CMAKE_CURRENT_BINARY_DIR}/${way}
    -Dresidua_source=${PROJECT_SOURCE_DIR} -Dresidua_build=${PROJECT_BINARY_DIR}
    -Dgenerator=${CMAKE_GENERATOR} -Dcxx=${CMAKE_CXX_COMPILER} -Dnvcc=${CMAKE_CUDA_COMPILER}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endforeach()

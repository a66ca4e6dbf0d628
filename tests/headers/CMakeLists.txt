# Every header compiles alone, and links from two translation units: its own and one that includes them all.

# A program with a translation unit for each header that follows. It defines no test: building it is the check.
function(residua_check_headers name library)
  set(sources "")
  set(all_includes "")
  foreach(header IN LISTS ARGN)
    string(REGEX REPLACE "\\.hpp$" ".hpp.cpp" source ${header})
    string(REGEX REPLACE "\\.cuh$" ".cuh.cu" source ${source})
    file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${source})
    string(APPEND all_includes "#include <${header}>\n")
  endforeach()
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "${all_includes}int main() {}\n")

  add_executable(${name} ${sources} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  target_link_libraries(${name} PRIVATE ${library})
  residua_enable_warnings(${name})
endfunction()

file(GLOB_RECURSE host_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/include/*.cuh)
set(block_headers ${host_headers})
list(FILTER block_headers INCLUDE REGEX "^residua/block[/.]")
list(FILTER host_headers EXCLUDE REGEX "^residua/block[/.]")

residua_check_headers(block_headers residua::block ${block_headers})
set_target_properties(block_headers PROPERTIES CXX_STANDARD 17 CUDA_STANDARD 17)
residua_check_headers(host_headers residua::residua ${host_headers})

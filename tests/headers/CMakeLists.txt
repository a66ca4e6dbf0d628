# Every header compiles alone and after the macros of <windows.h>, and links from two translation units.

# Checks the headers that follow against `library`. It defines no test: building `name` is the check.
function(residua_check_headers name library)
  set(host_sources "")
  set(cuda_sources "")
  set(includes "")
  foreach(header IN LISTS ARGN)
    set(include "#include <${header}>\n")
    string(APPEND includes "${include}")
    if(header MATCHES "\\.cuh$")
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${header}.cu)
      set(group cuda_sources)
    else()
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp)
      set(group host_sources)
    endif()
    if(NOT RESIDUA_QUICK_BUILD OR NOT header MATCHES "/.*/")  # A quick build takes those that users include.
      list(APPEND ${group} ${source})
    endif()
    file(CONFIGURE OUTPUT ${source} CONTENT "${include}")
  endforeach()

  # One unit includes every header. It is linked twice, so a definition that is not inline clashes.
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  set(macros "#include \"${CMAKE_CURRENT_SOURCE_DIR}/windows_macros.hpp\"\n")
  if(NOT library STREQUAL residua::block)
    string(PREPEND macros "#define NOMINMAX\n")
  endif()
  file(CONFIGURE OUTPUT ${stem}.cu CONTENT "${macros}${includes}")
  file(CONFIGURE OUTPUT ${stem}_main.cu CONTENT "int main() {}\n")
  add_library(${name}_together OBJECT ${stem}.cu)
  add_executable(${name} ${stem}_main.cu $<TARGET_OBJECTS:${name}_together> ${host_sources})
  target_link_options(${name} PRIVATE $<TARGET_OBJECTS:${name}_together>)
  set(targets ${name} ${name}_together)

  # Alone, a CUDA header needs only nvcc's device pass, which parses the host code too. It is for the oldest GPU
  # that residua supports.
  if(cuda_sources)
    add_library(${name}_alone OBJECT ${cuda_sources})
    residua_compile_to_ptx(${name}_alone)
    set_target_properties(${name}_alone PROPERTIES CUDA_ARCHITECTURES 75-virtual)
    add_dependencies(${name} ${name}_alone)
    list(APPEND targets ${name}_alone)
  endif()

  foreach(target IN LISTS targets)
    target_link_libraries(${target} PRIVATE ${library})
    residua_enable_warnings(${target})
  endforeach()
endfunction()

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/include/*.cuh)

# Moves the headers that match `pattern` from `headers` into the list named `group`.
function(residua_take_headers group pattern)
  set(taken ${headers})
  list(FILTER taken INCLUDE REGEX ${pattern})
  list(FILTER headers EXCLUDE REGEX ${pattern})
  set(${group} ${taken} PARENT_SCOPE)
  set(headers ${headers} PARENT_SCOPE)
endfunction()

residua_take_headers(block_headers "^residua/block[/.]")
residua_check_headers(block_headers residua::block ${block_headers})
set_target_properties(block_headers block_headers_together block_headers_alone
  PROPERTIES CXX_STANDARD 17 CUDA_STANDARD 17)

file(CONFIGURE OUTPUT core_17.cpp CONTENT "#include <residua/core.hpp>\n")
add_library(core_header_17 OBJECT ${CMAKE_CURRENT_BINARY_DIR}/core_17.cpp)
target_link_libraries(core_header_17 PRIVATE residua::block CUDA::toolkit)
set_target_properties(core_header_17 PROPERTIES CXX_STANDARD 17)
residua_enable_warnings(core_header_17)

residua_take_headers(mri_headers "^residua/mri[/.]")
set(library residua::residua)
if(TARGET residua::mri AND RESIDUA_QUICK_BUILD)
  list(APPEND headers ${mri_headers})  # Spares two parses of the whole library.
  set(library residua::mri)
elseif(TARGET residua::mri)
  residua_check_headers(mri_headers residua::mri ${mri_headers})
endif()

residua_take_headers(mpi_headers "^residua/distributed[/.]")
if(TARGET residua::mpi AND RESIDUA_QUICK_BUILD)
  list(APPEND headers ${mpi_headers})
  list(APPEND library residua::mpi)
elseif(TARGET residua::mpi)
  residua_check_headers(mpi_headers residua::mpi ${mpi_headers})
endif()

residua_check_headers(host_headers "${library}" ${headers})

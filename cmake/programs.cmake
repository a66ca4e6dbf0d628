# What residua's tests, benchmarks and examples have in common.

# Gives the .cu files of an object library only nvcc's device pass.
function(residua_compile_to_ptx target)
  set_target_properties(${target} PROPERTIES CUDA_PTX_COMPILATION ON)
  # nvcc stops at the PTX all the same, and ccache takes a command without -c for a link.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-c>)
endfunction()

# An executable that links residua::residua and has the calling tree (`root`) on its include path. COMPILE_ONLY
# links nothing, and gives a .cu file only nvcc's device pass, which parses the host code too.
function(residua_add_program name root)
  cmake_parse_arguments(PARSE_ARGV 2 arg COMPILE_ONLY "" "SOURCES;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "${name}: expected SOURCES ... [LIBRARIES ...], got: ${ARGN}")
  endif()
  if(arg_COMPILE_ONLY)
    add_library(${name} OBJECT ${arg_SOURCES})
    residua_compile_to_ptx(${name})
  else()
    add_executable(${name} ${arg_SOURCES})
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/${root})
  target_link_libraries(${name} PRIVATE residua::residua ${arg_LIBRARIES})
  residua_enable_warnings(${name})
endfunction()

# Adds every folder of the current one that has a CMakeLists.txt.
function(residua_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    add_subdirectory(${name} ${name}.dir)  # The suffix leaves the plain name free for a program.
  endforeach()
endfunction()

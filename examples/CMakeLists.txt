# residua_add_example(name SOURCES ... [LIBRARIES ...] [NEEDS_GPU]): a program in build/examples/.
function(residua_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NEEDS_GPU "" "")
  if(arg_NEEDS_GPU AND RESIDUA_SPARES_GPU_PROGRAMS)
    list(PREPEND arg_UNPARSED_ARGUMENTS COMPILE_ONLY)
  endif()
  residua_add_program(${name} examples ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

residua_add_subfolders()

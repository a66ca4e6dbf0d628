# residua_add_example(name SOURCES ... [LIBRARIES ...]): a program in build/examples/.
function(residua_add_example name)
  residua_add_program(${name} examples ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

# The examples' CUDA sources hold the solvers that tests run on the CPU, so a quick build optimises their host code.
if(RESIDUA_QUICK_BUILD)
  add_compile_options($<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CUDA>>:-O3>)
endif()
residua_add_subfolders()

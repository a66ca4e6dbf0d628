# residua_add_example(name SOURCES ... [LIBRARIES ...]): a program in build/examples/.
function(residua_add_example name)
  residua_add_program(${name} examples ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

residua_add_subfolders()

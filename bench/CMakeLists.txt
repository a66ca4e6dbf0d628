add_custom_target(benchmarks)

# residua_add_benchmark(name SOURCES ... [LIBRARIES ...]): a Google Benchmark program that bench/run runs.
function(residua_add_benchmark name)
  if(RESIDUA_QUICK_BUILD)  # It would be of no use for timings.
    residua_add_program(${name} bench COMPILE_ONLY ${ARGN})
    target_link_libraries(${name} PRIVATE benchmark::benchmark)
    return()
  endif()
  residua_add_program(${name} bench ${ARGN})
  target_link_libraries(${name} PRIVATE benchmark::benchmark_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_dependencies(benchmarks ${name})
  set_property(TARGET benchmarks APPEND_STRING PROPERTY RESIDUA_PROGRAMS "$<TARGET_FILE:${name}>\n")
endfunction()

residua_add_subfolders()

get_property(programs TARGET benchmarks PROPERTY RESIDUA_PROGRAMS)
file(GENERATE OUTPUT programs.txt CONTENT "${programs}")

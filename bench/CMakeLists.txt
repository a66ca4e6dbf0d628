add_custom_target(benchmarks)

# residua_add_benchmark(name [OWN_MAIN] SOURCES ... [LIBRARIES ...]): a Google Benchmark program that bench/run runs.
# One with its OWN_MAIN adds nothing to the tables, and runs only when asked for.
function(residua_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OWN_MAIN "" "")
  if(RESIDUA_QUICK_BUILD)  # It would be of no use for timings.
    residua_add_program(${name} bench COMPILE_ONLY ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE benchmark::benchmark)
    return()
  endif()
  residua_add_program(${name} bench ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  if(arg_OWN_MAIN)
    target_link_libraries(${name} PRIVATE benchmark::benchmark)
    return()
  endif()
  target_link_libraries(${name} PRIVATE benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
  set_property(TARGET benchmarks APPEND_STRING PROPERTY RESIDUA_PROGRAMS "$<TARGET_FILE:${name}>\n")
endfunction()

residua_add_subfolders()

get_property(programs TARGET benchmarks PROPERTY RESIDUA_PROGRAMS)
file(GENERATE OUTPUT programs.txt CONTENT "${programs}")
